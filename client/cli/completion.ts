import type { Command } from 'commander';
import { openCheckout, resolveFolder } from '../api/context.ts';
import { PROVIDER_NAMES, printable } from '../api/format/index.ts';
import { manualTopics } from '../api/installation.ts';
import { commandAt } from './help/commands.ts';

/**
 * The completion script for each shell. The scripts ask ralph for candidates, so they never go out of date.
 * If there is no candidate, the shell completes file names.
 */
export const SCRIPTS = {
  bash: `_ralph() {
  local word
  COMPREPLY=()
  while IFS= read -r word; do COMPREPLY+=("$(printf %q "$word")"); done < <(ralph completion bash -- "\${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
}
complete -o default -F _ralph ralph`,
  zsh: `_ralph() {
  local -a found=(\${(f)"$(ralph completion zsh -- "\${(@)words[2,CURRENT]}" 2>/dev/null)"})
  if (( $#found )); then compadd -a found; else _files; fi
}
compdef _ralph ralph`,
  fish: `function __ralph_words
  set -l typed (commandline -opc)[2..] "$(commandline -ct)"
  ralph completion fish -- $typed 2>/dev/null | string match -r '.+'; or __fish_complete_path (commandline -ct)
end
complete -c ralph -f -a '(__ralph_words)'`,
};

async function taskIds(): Promise<string[]> {
  const cwd = resolveFolder('.');
  const { readStatus } = await import('../api/status/index.ts');
  return (await readStatus(openCheckout(cwd), cwd)).tasks.map(({ id }) => printable(id));
}

/** The completions for the last word in `typed`. */
export async function candidates(program: Command, typed: readonly string[]): Promise<string[]> {
  const [last = '', previous] = typed.toReversed();
  const command = typed
    .slice(0, -1)
    .reduce((outer, word) => outer.commands.find((one) => one.name() === word) ?? outer, program);
  const options = [...command.options, ...program.options];
  const option = options.find(
    ({ long, short, required }) => required && previous && [long, short].includes(previous),
  );
  const [argument] = command.registeredArguments;
  const offered = async (): Promise<readonly string[]> => {
    if (option)
      return option.argChoices ?? (/provider|harness|fallback/.test(option.name()) ? PROVIDER_NAMES : []);
    if (last.startsWith('-')) return options.flatMap(({ long }) => long ?? []);
    if (argument?.name() === 'topic') {
      const outer = commandAt(program, typed.slice(typed.indexOf('help') + 1, -1).join(' '));
      const names = (outer ?? program).commands.map((one) => one.name());
      return outer ? names : [...names, ...manualTopics(), 'topics'];
    }
    if (argument?.name() === 'task') return taskIds().catch(() => []);
    return argument?.argChoices ?? command.commands.map((one) => one.name());
  };
  return [...new Set(await offered())].filter((word) => word.startsWith(last));
}
