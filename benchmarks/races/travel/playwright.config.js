module.exports = require('../config')(47413);
