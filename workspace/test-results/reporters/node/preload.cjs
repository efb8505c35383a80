// Every Node.js process of a check loads this file first. On a version of Node.js that is too old for the
// hooks, the check must run as usual.
try {
  require('./hooks.cjs');
} catch {}
