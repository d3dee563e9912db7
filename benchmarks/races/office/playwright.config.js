module.exports = require('../config')(47412);
