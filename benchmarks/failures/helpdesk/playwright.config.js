module.exports = require('../config')('http://127.0.0.1:43110');
