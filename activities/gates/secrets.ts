import { TEMPLATE } from '../../workspace/secrets/project.ts';
import { findSecrets } from '../../workspace/secrets/scan.ts';
import { type ChangedFile, fileMatcher, type Gate, type GateFinding } from './gate.ts';

const KEY_FILE =
  /(?:^|\/)(?:\.env(?:\.[\w.-]+)?|[\w-]+\.env|id_(?:rsa|dsa|ecdsa|ed25519)|\.netrc|\.pypirc|\.git-credentials|[^/]+\.(?:key|p12|pfx|jks|keystore))$/;

async function inspectFile(file: ChangedFile, isFixture: boolean): Promise<string[]> {
  const { path, kind } = file;
  if (!isFixture && kind === 'added' && KEY_FILE.test(path) && !TEMPLATE.test(path))
    return [`${path} is an env or key file`];
  const text = file.text();
  const hits = findSecrets(text)
    .filter(({ isCertain, source }) => isCertain && !(isFixture && source === 'format'))
    .map(({ name, source, start }) => ({
      line: text.slice(0, start).split('\n').length,
      what: source === 'format' ? name : `the value of ${name}`,
    }));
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
