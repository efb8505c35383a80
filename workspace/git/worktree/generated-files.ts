/** Files that tools generate. They never count as an agent's work, even if no .gitignore lists them yet. */
export const GENERATED_FILES = [
  // These two have no trailing slash, so that they also match a symbolic link to an install elsewhere.
  'node_modules',
  '.venv',
  '.pnpm-store/',
  '**/.turbo/cache/',
  '**/.turbo/**/*.log',
  '**/.nx/cache/',
  '**/.nx/workspace-data/',
  '__pycache__/',
  '.pytest_cache/',
  '**/target/debug/',
  '**/target/tmp/',
  '**/target/.rustc_info.json',
  '**/target/CACHEDIR.TAG',
  ...['bin/Debug/', 'bin/Release/', 'obj/Debug/', 'obj/Release/'].map((folder) => `**/${folder}`),
  ...['obj/project.assets.json', 'obj/*.nuget.*', 'TestResults/*.trx'].map((file) => `**/${file}`),
  '.phpunit.cache/',
  '.phpunit.result.cache',
];
