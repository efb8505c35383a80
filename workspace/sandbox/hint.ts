// Explains a failure that the sandbox may have caused, and names the setting that helps.
import { homedir } from 'node:os';
import { isWithin } from '../../domain/paths.ts';

const WRITE_REFUSED = /Read-only file system|EROFS/i;

/** What tools print when they cannot find a login or a socket, and what to open for each. */
const SYMPTOMS: [RegExp, string][] = [
  [
    /connect to (?:the )?(?:Docker|Podman)|docker\.sock|podman\.sock|valid Docker environment|working container runtime|Error while fetching server API version/i,
    'the socket of Docker or Podman',
  ],
  [
    /Permission denied \(publickey|Host key verification failed|authentication agent|ssh-agent|Error connecting to agent/,
    '~/.ssh and the socket of ssh-agent',
  ],
  [/could not read Username|terminal prompts disabled|gh auth login/, "git's logins"],
  [
    /Unable to locate credentials|NoCredentialsError|CredentialsProviderError|Could not load credentials|config profile .* could not be found|valid credential sources/i,
    '~/.aws',
  ],
  [/(?:find|load the|Your) default credentials|DefaultCredentialsError|gcloud auth/i, '~/.config/gcloud'],
  [/az login|DefaultAzureCredential/, '~/.azure'],
  [/connection to the server localhost:8080|no configuration has been provided|kube-?config/i, '~/.kube'],
  [/\bE401\b|ENEEDAUTH|ERR_PNPM_FETCH_40[13]|YN0041|status code:? 401|no token found for/, 'registry tokens'],
  [/gpg failed to sign|No secret key|gpg-agent/, '~/.gnupg'],
  [/org\.freedesktop\.secrets|Failed to connect to (?:\w+ )*bus|NoKeyringError/, "the keyring's socket"],
];

export interface Withheld {
  paths: readonly string[];
  /** The variables that the command did not receive. */
  variables: readonly string[];
  env: NodeJS.ProcessEnv;
  sandboxed: boolean;
}

/** Whether a text names a path in full, relative to the home folder, or through a variable. */
function names(text: string, path: string, env: NodeJS.ProcessEnv): boolean {
  const inHome = isWithin(homedir(), path) ? path.slice(homedir().length) : undefined;
  const forms = [path, ...(inHome ? ['~', '$HOME', 'HOME}'].map((home) => home + inHome) : [])];
  const variables = Object.keys(env).filter((name) => name !== 'PATH' && env[name]?.includes(path));
  return (
    forms.some((form) => text.split(form).some((rest, index) => index > 0 && !/^[\w-]/.test(rest))) ||
    variables.some((name) => new RegExp(`\\b${name.replace(/\W/g, '.')}\\b`).test(text))
  );
}

/** A clause for the user, given a failed command and its output. It never quotes either of them. */
export function sandboxHint(
  text: string,
  { paths, variables, env, sandboxed }: Withheld,
): string | undefined {
  const path = paths.find((one) => names(text, one, env))?.replace(`${homedir()}/`, '~/');
  const hidden = path ?? SYMPTOMS.find(([symptom]) => sandboxed && symptom.test(text))?.[1];
  const missing = variables.filter(
    (name) => text.includes(name) || (hidden === '~/.aws' && name.startsWith('AWS_')),
  );
  const hints = [
    hidden && `the sandbox hides ${hidden} (to allow access, add the path to \`readable\` under [sandbox])`,
    missing.length > 0 && `ralph withholds ${missing.join(', ')} (see \`pass_env\` under [sandbox])`,
    sandboxed &&
      WRITE_REFUSED.test(text) &&
      'the sandbox refused a write (to allow it, add the folder to `writable` under [sandbox])',
  ].filter(Boolean);
  return hints.join(', or ') || undefined;
}
