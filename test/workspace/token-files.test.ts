import { expect, test } from 'vitest';
import { withoutTokens } from '../../workspace/sandbox/token-files.ts';

test.each([
  ['a=1\n//example.invalid/:_authToken=MADEUP\n_auth = "MADEUP"\n', 'a=1\n\n\n'],
  ['npmScopes:\n  me:\n    npmAuthToken: MADEUP\n', 'npmScopes:\n  me:\n\n'],
  ['"//example.invalid/:_authToken" "MADEUP"', ''],
  ['index-url = https://me:MADEUP@example.invalid/simple', 'index-url = https://example.invalid/simple'],
  ['[url "https://MADEUP_MADEUP_MADEUP_MADEUP@example.invalid/"]', '[url "https://example.invalid/"]'],
  ['me = { token = "MADEUP", url = "u" }', 'me = { token = "", url = "u" }'],
  ['<server><password>MADEUP</password></server>', '<server><password></password></server>'],
  ['<add key="ClearTextPassword" value="MADEUP" />', '<add key="ClearTextPassword" value="" />'],
  ['nexusPassword=MADEUP\ngpr.key=MADEUP\norg.gradle.caching=true', '\n\norg.gradle.caching=true'],
  ['BUNDLE_GEMS__EXAMPLE__INVALID: "me:MADEUP"\nBUNDLE_JOBS: "4"', '\nBUNDLE_JOBS: "4"'],
])('the token is removed from %j', (text, left) => {
  expect(withoutTokens(text)).toBe(left);
});

test.each([
  // biome-ignore lint/suspicious/noTemplateCurlyInString: npm's syntax for a variable
  '//example.invalid/:_authToken=${NPM_TOKEN}',
  '[url "ssh://git@example.invalid/"]\ninsteadOf = https://example.invalid/',
  '[credential]\nhelper = "!f() { echo password=$TOKEN; }; f"',
  '[user]\nsigningkey = ABC\n[alias]\nsecret = log',
  'global-credential-providers = ["cargo:token"]\nalways-auth=true',
])('%j holds no token, and is unchanged', (text) => {
  expect(withoutTokens(text)).toBe(text);
});
