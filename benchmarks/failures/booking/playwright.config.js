module.exports = require('../config')('http://127.0.0.1:43150', { timezoneId: 'America/Chicago' });
