module.exports = require('../../benchmarks/races/config')(47410);
