// Decides from a setting's name and value whether it holds a secret.
import { existsSync } from 'node:fs';

const SECRET_NAME =
  /(?:^|_)(?:(?:API|ACCESS|SECRET|PRIVATE|LICENSE)?KEY|(?:AUTH|ACCESS)?TOKEN|[A-Z]*(?:SECRET|PASSWORD)|PASSWD|PASSPHRASE|(?<=_)(?:PWD|PW)|PASS|PAT|CREDENTIAL|WEBHOOK|DSN|SALT|PEPPER|MNEMONIC|AUTH(?=$))S?(?:$|_|\d)/i;
const PASSWORD_NAME = /(?:SECRET|PASSWORD|PASSWD|PASSPHRASE|_PASS|_PWD)$/i;
/** A setting with one of these suffixes describes a secret but does not hold it. A webhook URL is itself a secret. */
const DESCRIPTIVE_NAME =
  /(?<!WEBHOOK)_(?:FILE|PATH|DIR|NAME|URL|URI|ENDPOINT|HOST|REGION|TYPE|TTL|HEADER|USER(?:NAME)?|EMAIL|PREFIX|ALGORITHM|ISSUER|AUDIENCE|ALIAS|EXPIRY|EXPIRES_IN|EXPIRATION|LIFETIME|MODE|METHOD|PROVIDER)$/i;
/** Frameworks send these settings to every browser. */
const PUBLIC_NAME =
  /(?:^|_)(?:PUBLIC|PUBLISHABLE|ANON|SITE_?KEY)(?:$|_)|^(?:VITE|REACT_APP|VUE_APP|GATSBY)_/i;
const NEVER_PUBLIC_NAME = /SECRET|PASSWORD|PRIVATE/i;
const PUBLIC_VALUE =
  /^(?:pk_(?:live|test)_|ssh-(?:rsa|ed25519) |-----BEGIN (?:[A-Z]+ )?(?:PUBLIC KEY|CERTIFICATE)-)/;
/** These settings often look random, but only identify something. */
const IDENTIFIER_NAME =
  /(?:^|_)(?:[GU]?U?ID|SID|SHA\d*|COMMIT|REV(?:ISION)?|REF|VERSION|DIGEST|CHECKSUM|INTEGRITY|HASH|FINGERPRINT|ADDRESS|BUCKET|PROJECT|ACCOUNT|TENANT|ORG|MODEL|TAG|PRICE|CERT(?:IFICATE)?)S?(?:$|_)/i;

const COMMIT_ID = /^[\da-f]{40}$/;

const REFERENCE =
  /\$[{(]|^\$[A-Z_]+$|^\$[a-z_]+$|\{\{|^\{\w+\}$|^%\(?\w+(?:%|\)s)$|^<.*>$|^\[.*\]$|⟦|^(?:op|vault):\/\/|^process\.env\./;
const PLACEHOLDER =
  /(?<![a-z])(?:your|change.?(?:me|this|it)|replace|placeholder|example|dummy|redacted|todo)|[-_ ]here$|x{5}|\*{3}|\.{3}/i;
/** A value that consists only of these words is a development default, which many projects share. */
const STOCK_WORDS = new Set(
  `a access admin api app auth client cookie database db default dev development fake foo bar guest id insecure jwt key
  local localhost minio minioadmin mock mongo my mysql mypassword mysecret mysecretpassword not pass passwd password
  postgres prod production real redis refresh root sample secret secure session sk some super supersecret test testing
  token user username value very`.split(/\s+/),
);

const wordsOf = (text: string): string[] => text.replace(/(?<=[a-z])(?=[A-Z])/g, '_').split(/[^A-Za-z\d]+/);

/** Whether a value is a default such as `dev-secret` or `password123`. */
export const isStockValue = (value: string): boolean =>
  wordsOf(value.replace(/(?<!\d)(?:1|123\d*)!?$/, '')).every(
    (word) => !word || STOCK_WORDS.has(word.toLowerCase()),
  );

/** Whether a text has a run of letters and digits that no person would choose, as generated keys have. */
export function looksRandom(text: string): boolean {
  return (text.match(/[A-Za-z\d]{12,}/g) ?? []).some(
    (run) => (run.match(/\d[A-Za-z]|[A-Za-z]\d|[a-z][A-Z]{2}/g) ?? []).length >= 3,
  );
}

/** Whether a value stands in for a secret, such as `your-key-here` or a reference to a variable. */
export const isPlaceholder = (value: string): boolean =>
  /^(.)\1*$/.test(value) || ((REFERENCE.test(value) || PLACEHOLDER.test(value)) && !looksRandom(value));

/** Whether a value is a plain word, number or path. Masking such values would garble ordinary text. */
export const isTooCommonToMask = (value: string): boolean =>
  /^(?:.{0,7}|[a-z]{1,15}|[\d.]{1,19}|[~.]*\/[^A-Z]*|[\w./-]+\.(?:json|pem|key|p8|p12|crt))$/s.test(value) ||
  (value.startsWith('/') && existsSync(value));

/** Whether a password is too short or too plain to be recognised on its own. */
const isWeakPassword = (value: string): boolean =>
  /^[^\s/]{6,}$/.test(value) && isTooCommonToMask(value) && !isPlaceholder(value) && !isStockValue(value);

const URL_PASSWORD = /:\/\/[^/:@\s]*:([^/\s]+)@/g;

/** Returns a setting's weak password, if it has one: its whole value, or the password in its URL. */
export function weakPasswordIn(name: string, value: string): string | undefined {
  const [[login = '', password = PASSWORD_NAME.test(name) ? value : ''] = []] = value.matchAll(URL_PASSWORD);
  return isWeakPassword(password) && !login.startsWith(`://${password}:`) ? password : undefined;
}

/** Whether a setting is meant for every browser, although its value may look like a secret. */
export const isPublic = (name: string, value: string): boolean =>
  PUBLIC_VALUE.test(value) || (PUBLIC_NAME.test(name) && !NEVER_PUBLIC_NAME.test(name));

/** Matches a secret in a URL's query, in a connection string or in JSON. */
const INNER_SECRET =
  /(?:^|[?&;\s"{,])[\w-]{0,30}(?:password|pwd|secret|token|api_?key|accountkey|accesskey|sig)"?(?:=|":\s*")([^&;\s"]+)/gi;

function percentDecoded(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

/** The generated keys in a value whose name says nothing: the whole value, or parts of a URL other than its host. */
function generatedKeysIn(name: string, value: string): string[] {
  const url = /^[a-z][\w+.-]*:\/\/(?:([^/:@\s]*)@)?[^/\s]*(\S*)$/.exec(value);
  const parts = url
    ? [url[1] ?? '', ...(url[2] ?? '').split(/[/?&=]/)]
    : [value.replace(/^(?:Bearer|Basic) /, '')];
  if (IDENTIFIER_NAME.test(name) || (!url && (DESCRIPTIVE_NAME.test(name) || value.startsWith('/'))))
    return [];
  return parts.filter((part) => /^[\w+/=:~-]{20,}$/.test(part) && looksRandom(part) && !COMMIT_ID.test(part));
}

/**
 * Returns the secrets in one setting: its whole value, or parts such as the password in a URL. A file of local settings
 * exists to hold secrets, so there a random value is a secret under any name. The environment has many that are not.
 */
export function secretsInSetting(key: string, text: string, source: 'environment' | 'file'): string[] {
  const [name, value] = [wordsOf(key).join('_'), text.trim()];
  if (isPublic(name, value)) return [];
  const isPlainUrl =
    /^[a-z][\w+.-]*:\/\//.test(value) &&
    !(/WEBHOOK|DSN/i.test(name) && !/\/\/(?:localhost|127\.)/.test(value));
  const isNamedSecret = SECRET_NAME.test(name) && !DESCRIPTIVE_NAME.test(name) && !isPlainUrl;
  const passwords = [...value.matchAll(URL_PASSWORD)].flatMap(([, password = '']) => [
    password,
    percentDecoded(password),
  ]);
  const found = [
    ...(isNamedSecret ? [value] : source === 'file' ? generatedKeysIn(name, value) : []),
    ...passwords,
    ...[...value.matchAll(INNER_SECRET)].map(([, inner = '']) => inner),
    ...(isNamedSecret && value.includes(',') ? value.split(/,\s*/).filter(looksRandom) : []),
  ];
  return [...new Set(found)].filter(
    (secret) =>
      !isTooCommonToMask(secret) && !isPlaceholder(secret) && !(source === 'file' && isStockValue(secret)),
  );
}
