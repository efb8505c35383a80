import type { Command } from 'commander';

/** `ralph evidence T3` means `ralph evidence show T3`. Unlike the name of a subcommand, an id has a digit. */
export function withImpliedShow(program: Command, args: readonly string[]): string[] {
  const isValue = (index: number): boolean =>
    program.options.some(({ long, required }) => required && long === args[index - 1]);
  const at = args.findIndex((arg, index) => !arg.startsWith('-') && !isValue(index));
  const group = program.commands.find((command) =>
    [command.name(), ...command.aliases()].includes(args[at] ?? ''),
  );
  const showsId =
    group?.commands.some((command) => command.name() === 'show') && /^(?!-).*\d/.test(args[at + 1] ?? '');
  return showsId ? args.toSpliced(at + 1, 0, 'show') : [...args];
}
