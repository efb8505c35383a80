import { readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';

const SHELL_FILES = `.env .envrc .secrets .profile .bashrc .bash_profile .zshrc .zshenv .zprofile .zshrc.local
  .config/fish/config.fish`.split(/\s+/);
/** Matches `export NAME=value`, `NAME=value` and fish's `set -x NAME value`, where the value is a literal. */
const ASSIGNMENT =
  /^[ \t#]*(?:(?:export +)?(\w+)=|set +-\w+ +(\w+) +)(?:'([^'\n]+)'|"([^"$`\n]+)"|([^\s"'$`(;]+)(?!\S))/gm;

/** The variables that the user's shell files set. An agent can read them even if ralph's environment lacks them. */
export function variablesInHome(home = homedir()): [name: string, value: string][] {
  return SHELL_FILES.flatMap((file) => {
    try {
      return [...readFileSync(join(home, file), 'utf8').matchAll(ASSIGNMENT)].map(
        ([, name, fishName, single, double, bare]): [string, string] => [
          name ?? fishName ?? '',
          single ?? double ?? bare ?? '',
        ],
      );
    } catch {
      return [];
    }
  });
}
