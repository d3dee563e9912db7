exports.FIXED = false;
