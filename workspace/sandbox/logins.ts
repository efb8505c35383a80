// The user's credentials that a sandboxed process cannot read: files, sockets and variables.
import { existsSync, statSync } from 'node:fs';
import { homedir, tmpdir } from 'node:os';
import { join } from 'node:path';
import { isWithin } from '../../domain/paths.ts';
import { entriesOf, realPath } from '../paths.ts';
import { cached } from './redirect/checkout.ts';
import type { SandboxRule } from './tools.ts';
import { locate } from './user-paths.ts';

/** The credentials that some role may need. `dependencies` are those that fetch a private dependency. */
export type LoginKind = 'aws' | 'gcloud' | 'azure' | 'keyring' | 'dependencies';

const words = (text: string): string[] => text.trim().split(/\s+/);
const appSupport = (...names: string[]): string[] =>
  names.map((name) => `~/Library/Application Support/${name}`);

/** Patterns for `locate`. */
const PATHS: Record<LoginKind | 'other', string[]> = {
  aws: words(`~/.aws $AWS_SHARED_CREDENTIALS_FILE $AWS_CONFIG_FILE $AWS_WEB_IDENTITY_TOKEN_FILE
    $AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE ~/.awsvault /var/run/secrets/eks.amazonaws.com`),
  gcloud: words(`$XDG_CONFIG_HOME/gcloud $CLOUDSDK_CONFIG $GOOGLE_APPLICATION_CREDENTIALS
    $CLOUDSDK_AUTH_CREDENTIAL_FILE_OVERRIDE $CLOUDSDK_AUTH_ACCESS_TOKEN_FILE`),
  azure: words(`~/.azure $AZURE_CONFIG_DIR ~/.azd/auth ~/.IdentityService $AZURE_CLIENT_CERTIFICATE_PATH
    $AZURE_FEDERATED_TOKEN_FILE`),
  keyring: words('$DBUS_SESSION_BUS_ADDRESS $XDG_RUNTIME_DIR/bus ~/Library/Keychains'),
  dependencies: [
    ...words(`~/.ssh $SSH_AUTH_SOCK /tmp/ssh-* $TMPDIR/ssh-* ~/.1password
      ~/.git-credentials $XDG_CONFIG_HOME/git/credentials ~/.git-credential-cache $XDG_CACHE_HOME/git/credential
      ~/.gitcookies ~/.gcm ~/.netrc $NETRC $XDG_CONFIG_HOME/gh/hosts.yml $GH_CONFIG_DIR/hosts.yml
      $XDG_CONFIG_HOME/glab-cli $CARGO_HOME/credentials $CARGO_HOME/credentials.toml
      $XDG_CONFIG_HOME/pypoetry/auth.toml $POETRY_CONFIG_DIR/auth.toml $XDG_DATA_HOME/uv/credentials
      $XDG_DATA_HOME/python_keyring $XDG_CONFIG_HOME/composer/auth.json ~/.composer/auth.json
      $COMPOSER_HOME/auth.json ~/.m2/settings-security.xml ~/.sbt/.credentials ~/.ivy2/.credentials ~/.hex/hex.config
      $XDG_CONFIG_HOME/dart/pub-tokens.json ~/.terraform.d/credentials.tfrc.json
      $XDG_CONFIG_HOME/helm/registry $XDG_CONFIG_HOME/helm/repositories.yaml`),
    ...appSupport('pypoetry/auth.toml'),
    '~/Library/Group Containers/2BUA8C4S2C.com.1password',
  ],
  other: [
    // Clouds, clusters and hosted services.
    ...words(`~/.kube $KUBECONFIG /var/run/secrets/kubernetes.io /etc/rancher/k3s/k3s.yaml ~/.minikube/profiles
      ~/.minikube/certs ~/.minikube/machines ~/.minikube/ca.key ~/.talos ~/.tsh ~/.vault-token ~/.pulumi/credentials.json
      ~/.boto ~/.gsutil ~/.s3cfg ~/.oci ~/.aliyun ~/.bluemix ~/.databrickscfg ~/.snowflake ~/.snowsql/config ~/.dbt/profiles.yml
      ~/.fly/config.yml ~/.cloudflared ~/.wrangler/config ~/.railway/config.json ~/.supabase/access-token ~/.doppler
      ~/.sentryclirc ~/.kaggle ~/.pgpass $PGPASSFILE ~/.my.cnf ~/.mylogin.cnf $TEMPORAL_CONFIG_FILE
      $XDG_DATA_HOME/com.vercel.cli $XDG_CACHE_HOME/huggingface/token $XDG_CACHE_HOME/huggingface/stored_tokens
      $HF_HOME/token $HF_HOME/stored_tokens`),
    ...words(`temporalio doctl hcloud linode-cli scw openstack argocd rclone netlify .wrangler stripe hub
      github-copilot configstore/firebase-tools.json`).map((name) => `$XDG_CONFIG_HOME/${name}`),
    ...appSupport('temporalio', 'doctl', 'com.vercel.cli'),
    // Tokens that only publish packages.
    ...words('~/.pypirc ~/.gem/credentials $XDG_DATA_HOME/gem/credentials'),
    // Container engines, whose sockets give full access to the machine.
    ...words(`~/.docker/config.json $DOCKER_CONFIG/config.json ~/.dockercfg ~/.docker/contexts/tls ~/.docker/key.pem
      $DOCKER_CERT_PATH $REGISTRY_AUTH_FILE $XDG_CONFIG_HOME/containers/auth.json $DOCKER_HOST $CONTAINER_HOST
      /var/run/docker.sock /run/docker.sock /run/podman /run/containerd /run/buildkit ~/.docker/run ~/.docker/desktop
      ~/.colima $XDG_CONFIG_HOME/colima ~/.lima ~/.orbstack/run ~/.rd/docker.sock $TMPDIR/podman
      $XDG_DATA_HOME/containers/podman/machine ~/Library/Containers/com.docker.docker`),
    ...words('docker.sock podman containers gnupg keyring systemd').map((name) => `$XDG_RUNTIME_DIR/${name}`),
    // Keys and password stores.
    ...words(`~/.gnupg $GNUPGHOME ~/.password-store $PASSWORD_STORE_DIR $XDG_DATA_HOME/gopass ~/.op ~/.authinfo
      ~/.env ~/.env.* ~/.secrets
      $XDG_CONFIG_HOME/op $XDG_CONFIG_HOME/1Password $XDG_CONFIG_HOME/Bitwarden* $XDG_CONFIG_HOME/sops/age
      $SOPS_AGE_KEY_FILE $XDG_DATA_HOME/keyrings $XDG_DATA_HOME/kwalletd`),
    ...appSupport('Bitwarden', 'Bitwarden CLI', 'sops/age'),
    // Browser and mail profiles.
    ...words(`~/.mozilla ~/.librewolf ~/.thunderbird ~/snap/firefox/common/.mozilla ~/snap/chromium/common/chromium
      ~/.var/app/org.mozilla.* ~/.var/app/org.chromium.* ~/.var/app/com.google.Chrome* ~/.var/app/com.brave.*
      ~/Library/Safari ~/Library/Cookies`),
    ...words('google-chrome* chromium BraveSoftware microsoft-edge* vivaldi opera mozilla').map(
      (name) => `$XDG_CONFIG_HOME/${name}`,
    ),
    ...appSupport(
      'Google/Chrome',
      'Chromium',
      'BraveSoftware',
      'Microsoft Edge',
      'Firefox',
      'Arc',
      'Vivaldi',
    ),
    // Shell histories.
    ...words(`$HISTFILE ~/.history ~/.zhistory ~/.histfile ~/.zsh_sessions ~/.bash_sessions $ZDOTDIR/.zsh_history
      $XDG_DATA_HOME/fish/fish_history $XDG_DATA_HOME/atuin $XDG_STATE_HOME/bash/history $XDG_STATE_HOME/zsh/history`),
    ...words('bash zsh sh python node_repl psql mysql sqlite rediscli irb').map(
      (name) => `~/.${name}_history`,
    ),
  ],
};

/** What a process with a login may write, so that the login can be refreshed, and what stays read-only in there. */
const REFRESHED: Partial<Record<LoginKind, { write: string[]; read?: string[] }>> = {
  aws: { write: words('~/.aws/sso/cache ~/.aws/cli/cache ~/.aws/login/cache') },
  azure: {
    write: words('~/.azure $AZURE_CONFIG_DIR'),
    read: words('~/.azure/cliextensions ~/.azure/bin $AZURE_CONFIG_DIR/cliextensions $AZURE_CONFIG_DIR/bin'),
  },
  // macOS saves a keychain by writing a temporary file beside it, in the process that changes an entry.
  keyring: { write: ['~/Library/Keychains'] },
};

const VARIABLES: Partial<Record<LoginKind | 'other', RegExp>> = {
  aws: /^AWS_(?:ACCESS_KEY_ID|SECRET_ACCESS_KEY|(?:SESSION|SECURITY)_TOKEN|BEARER_TOKEN_BEDROCK|CONTAINER_(?:AUTHORIZATION_TOKEN|CREDENTIALS_\w+))$/,
  gcloud: /^(?:GOOGLE_(?:CREDENTIALS|OAUTH_ACCESS_TOKEN|CLOUD_KEYFILE_JSON)|CLOUDSDK_AUTH_ACCESS_TOKEN)$/,
  azure: /^AZURE_(?:CLIENT_SECRET|CLIENT_CERTIFICATE_PASSWORD|PASSWORD)$/,
  other:
    /^(?:ARM_(?:CLIENT_SECRET|CLIENT_CERTIFICATE\w*|ACCESS_KEY|OIDC_TOKEN)|AZURE_STORAGE_(?:KEY|SAS_TOKEN)|TF_TOKEN_\w+|(?:TFE|VAULT|CONSUL_HTTP|NOMAD|HCLOUD|LINODE|VERCEL|DOPPLER|DATABRICKS|DIGITALOCEAN|KUBE)_TOKEN|(?:DIGITALOCEAN|PULUMI)_ACCESS_TOKEN|(?:CLOUDFLARE|FLY|HEROKU)_API_(?:TOKEN|KEY)|(?:NETLIFY|ARGOCD)_AUTH_TOKEN|DOCKER_AUTH_CONFIG|OP_(?:SERVICE_ACCOUNT_TOKEN|SESSION_\w+)|BW_SESSION|SOPS_AGE_KEY)$/,
};

/** The values that emulators such as LocalStack and MinIO accept. Tests need them, and they protect nothing. */
const PLACEHOLDER = /^(?:test(?:ing)?|dummy|fake|local(?:stack)?|minio(?:admin|123)?|root|foo|bar|x+|)$/i;

const isGranted = (granted: readonly string[], kind: string): boolean => granted.includes(kind);

/** The variables in `env` that hold a cloud's credentials, other than the granted ones. */
export function loginVariables(env: NodeJS.ProcessEnv, granted: readonly LoginKind[]): string[] {
  const patterns = Object.entries(VARIABLES).flatMap(([kind, names]) =>
    isGranted(granted, kind) ? [] : names,
  );
  return Object.keys(env).filter(
    (name) => patterns.some((names) => names.test(name)) && !PLACEHOLDER.test(env[name] ?? ''),
  );
}

/** The files that the links in a folder lead to. Tools that manage dotfiles link each key separately. */
const linkedFiles = cached((folder: string): string[] =>
  entriesOf(folder)
    .filter((entry) => entry.isSymbolicLink())
    .map(({ name }) => realPath(join(folder, name)))
    .filter((path) => isOwnFile(path)),
);

function isOwnFile(path: string): boolean {
  try {
    const stats = statSync(path);
    return stats.isFile() && stats.uid === process.getuid?.();
  } catch {
    return false;
  }
}

/** The existing files, folders and sockets that hold credentials other than the granted ones. */
export function hiddenLogins(env: NodeJS.ProcessEnv, granted: readonly LoginKind[]): string[] {
  const patterns = Object.entries(PATHS).flatMap(([kind, paths]) => (isGranted(granted, kind) ? [] : paths));
  // A variable such as GNUPGHOME may name a folder without which nothing can run.
  const needed = [homedir(), tmpdir()].map(realPath);
  const paths = locate(patterns, env).filter((path) => !needed.some((one) => isWithin(realPath(path), one)));
  // ~/.env may be a Python virtualenv.
  const logins = paths.filter((path) => !existsSync(join(path, 'pyvenv.cfg')));
  return [...logins, ...logins.flatMap((path) => linkedFiles(path))];
}

/** Opens the granted credentials, even where they lie in a folder that is hidden. */
export function grantedLoginRules(env: NodeJS.ProcessEnv, granted: readonly LoginKind[]): SandboxRule[] {
  return granted.flatMap((kind) => {
    const { write = [], read = [] } = REFRESHED[kind] ?? {};
    return [
      ...locate([...PATHS[kind], ...read], env).map((path): SandboxRule => ['read', path]),
      ...locate(write, env).map((path): SandboxRule => ['write', path]),
    ];
  });
}
