// Chooses the command that runs one package's tests once.
import { RUN_TOOL } from '../../../config/checks/scripts.ts';
import { type SimpleCommand, simpleCommands } from '../../../config/checks/shell.ts';
import type { Manager } from './manager.ts';

const TEST_SCRIPTS = ['test', 'test:ci', 'test:run', 'test:once', 'test:unit', 'tests'];
const WATCH_OPTION = / --watch(?:All|-all)?(?:=true)?(?= |$)(?! false)/;

/** `bun test` is Bun's own runner, and not the package's script. */
const runScript = (manager: Manager, name: string): string =>
  name === 'test' && manager !== 'bun' ? `${manager} test` : `${manager} run ${name}`;

/** The same command without its watch mode. Runners that watch only in a terminal need no change. */
function withoutWatching({ text, words: [program, subcommand] }: SimpleCommand): string {
  const once = text.replace(WATCH_OPTION, '');
  if (program === 'ng' && subcommand === 'test')
    return / --(?:no-watch|watch[= ]false)/.test(once) ? once : `${once} --watch=false`;
  if (program === 'karma' && subcommand === 'start') return once.replace(' --no-single-run', ' --single-run');
  if (program === 'vitest')
    return once.replace(/vitest (?:watch|dev)\b/, 'vitest run').replace(/ -w(?= |$)/, '');
  return program === 'mocha' || program === 'ava' ? once.replace(/ -w(?= |$)/, '') : once;
}

const watches = (script: string): boolean =>
  simpleCommands(script).some((command) => withoutWatching(command) !== command.text);

/** Runs the commands of a script that watches, without the watch mode. Null if the script is too involved for that. */
function runOnce(script: string, manager: Manager): string | null {
  if (/[;|()`]|[^&]&(?!&)/.test(script.replace(/'[^']*'|"[^"]*"/g, ''))) return null;
  const commands = simpleCommands(script).map((command) =>
    withoutWatching(command).replace(/^((?:\w+=\S* )*)(\S+)/, (whole, variables: string, program: string) =>
      /^(?:node|np[mx]|pnpm|yarn|bunx?|cd|rm|cp|mkdir|echo)$|\//.test(program)
        ? whole
        : `${variables}${RUN_TOOL[manager]} ${program}`,
    ),
  );
  return commands.join(' && ');
}

/** `npm init` writes a test script that only fails. */
const isReal = (script: string | undefined): boolean => !!script && !script.includes('no test specified');

export function testScriptCommand(scripts: Record<string, string>, manager: Manager): string | null {
  const present = TEST_SCRIPTS.filter((name) => isReal(scripts[name]));
  // A script such as `npm test -- --ci` watches if the script that it calls does.
  const callsWatcher = (name: string): boolean =>
    simpleCommands(scripts[name] ?? '').some(
      ({ text, words }) =>
        /^(?:npm|pnpm|yarn|bun)$/.test(words[0] ?? '') &&
        !/watch\w*[= ]false|no-watch/.test(text) &&
        words.some((word) => Object.hasOwn(scripts, word) && watches(scripts[word] ?? '')),
    );
  const once = present.find((name) => !watches(scripts[name] ?? '') && !callsWatcher(name));
  if (once) return runScript(manager, once);
  const [first] = present;
  if (!first) return null;
  const direct = callsWatcher(first) ? null : runOnce(scripts[first] ?? '', manager);
  const before = scripts[`pre${first}`] ? `${manager} run pre${first} && ` : '';
  return direct && before + direct;
}

/** The script that checks a package that has no test script. */
export function checkScriptCommand(scripts: Record<string, string>, manager: Manager): string | null {
  const name = ['check', 'validate'].find((one) => isReal(scripts[one]));
  return name ? runScript(manager, name) : null;
}
