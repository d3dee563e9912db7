module.exports = require('../config')(47411);
