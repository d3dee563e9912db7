module.exports = require('../config')(47414);
