import { userSecrets } from '../../workspace/sandbox/secrets.ts';
import { type ChangedFile, fileMatcher, type Gate, type GateFinding } from './gate.ts';

const KEY_FILE =
  /(?:^|\/)(?:\.env(?:\.[\w.-]+)?|[\w-]+\.env|id_(?:rsa|dsa|ecdsa|ed25519)|\.netrc|\.pypirc|\.git-credentials|[^/]+\.(?:key|p12|pfx|jks|keystore))$/;
const TEMPLATE = /[./-](?:example|sample|template|dist|defaults?|schema)(?:\.|$)|^(?:example|sample)\./i;
/** Matches credentials for local or example hosts, which appear in nearly every README. */
const HARMLESS_LOGIN = /@(?:[\w-]+|127\.0\.0\.1|(?:[\w-]+\.)*(?:example\.\w+|test|invalid|local))(?![\w.-])/;
const LOGIN_RULES = /basicauth|connection-string/;
/** Shorter values can appear in code by chance. */
const MIN_SECRET_LENGTH = 12;

interface SecretMatch {
  line: number;
  what: string;
}

/** Scans a text for secrets with secretlint's recommended rules. */
export async function scanForSecrets(text: string, filePath: string): Promise<SecretMatch[]> {
  const [{ lintSource }, { creator }] = await Promise.all([
    import('@secretlint/core'),
    import('@secretlint/secretlint-rule-preset-recommend'),
  ]);
  // Keep only scanner rules. This drops the filter rule that would let a comment disable the scan.
  const rules = creator.rules
    .filter(({ meta }) => meta.type === 'scanner')
    .map((rule) => ({ id: rule.meta.id, rule, options: { enableIDScanRule: true } }));
  const { messages } = await lintSource({
    source: { content: text, filePath, contentType: 'text' },
    options: { config: { rules }, noPhysicFilePath: true },
  });
  return messages
    .filter(({ ruleId, range }) => !(LOGIN_RULES.test(ruleId) && HARMLESS_LOGIN.test(text.slice(...range))))
    .map(({ messageId, loc }) => ({ line: loc.start.line, what: messageId }));
}

function findUserSecrets(text: string): SecretMatch[] {
  return userSecrets().flatMap(([value, name]) => {
    const at = value.length < MIN_SECRET_LENGTH ? -1 : text.indexOf(value);
    return at === -1 ? [] : { line: text.slice(0, at).split('\n').length, what: `the value of ${name}` };
  });
}

async function inspectFile(file: ChangedFile, isFixture: boolean): Promise<string[]> {
  const { path, kind } = file;
  if (!isFixture && kind === 'added' && KEY_FILE.test(path) && !TEMPLATE.test(path))
    return [`${path} is an env or key file`];
  const text = file.text();
  const hits = [
    ...findUserSecrets(text),
    ...(isFixture || text === '' ? [] : await scanForSecrets(text, path)),
  ];
  return (await file.keepNewLines(hits))
    .slice(0, 1)
    .map(({ line, what }) => `${path}:${line} holds a secret (${what})`);
}

/** Refuses new key files, the user's own secrets, and text that looks like a secret. */
export const secrets: Gate = {
  name: 'secrets',
  async inspect({ run, files }) {
    const isFixture = fileMatcher(run.spec.gates.fixtures);
    const advice =
      'Take secrets from the environment, and commit only an example file without them. A fake secret for a test can be built from parts at run time, or allowed by the owner under `fixtures` in [gates].';
    const findings: GateFinding[] = [];
    for (const file of files.filter(({ kind }) => kind !== 'deleted'))
      for (const message of await inspectFile(file, isFixture(file)))
        findings.push({ effect: 'refuse', message, advice });
    return findings;
  },
};
