const STATUSES = { '+': 'passed', '-': 'failed', '~': 'skipped' };

/**
 * A check's result, written as "+passed -failed ~skipped !error +file>test". It fails if anything in it does, or
 * if it says "red".
 */
export function checkResult(text) {
  const words = text.split(' ').map((word) => word.replaceAll('>', ' > '));
  const tests = words.flatMap((word) =>
    STATUSES[word[0]] ? { name: word.slice(1), status: STATUSES[word[0]] } : [],
  );
  const errors = words.flatMap((word) => (word[0] === '!' ? word.slice(1) : []));
  return {
    command: 'test',
    failure: /[-!]|red/.test(text) ? { code: 'check', signature: text } : null,
    timedOut: false,
    tests: tests.length + errors.length > 0 ? { tests, errors } : null,
    flaky: false,
    flakyTests: [],
  };
}
