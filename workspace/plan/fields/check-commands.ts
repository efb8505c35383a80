import { type Problem, type Task, warningAt } from '../../../domain/plan/task.ts';

/** Matches the start of a known command. Phrases such as "make sure" and "go to" do not match. */
const RUNNER =
  /^(?:cd \S+ && |[A-Z_]+=\S+ )*(?:(?:npm|npx|pnpm|yarn|bunx?|deno|node|tsc|vitest|jest|eslint|pytest|python3?|uv|poetry|ruff|mypy|tox|cargo|mvn|gradle|dotnet|rspec|rake|phpunit|ctest|bash|sh)(?: |$)|(?:go|swift|mix) (?:test|vet|build|run)\b|make(?:$| (?:-|test|check|lint|build|all|ci)\b)|(?:test|grep|diff|\[) [-!]|\.\/[\w-]|(?:true|false)$)/;
/**
 * Matches a lower-case word with arguments, or a script. A file name, function call or `/command` does not
 * match.
 */
const COMMAND_SHAPE =
  /^(?:! |[A-Z_]+=\S+ )*(?:[a-z][a-z0-9_-]* +[^\s=:({]|[\w./-]+\.sh(?: |$)|(?:\w+\/)?bin\/[\w-]+ )/;
const PROSE_WORD =
  /(?:^| )(?:should|must|shows?|shown|prints?|printed|returns?|passe[sd]|succeeds|works|exists|contains|appears|renders|the|that|is|are|and|with|without|not|in|correctly|successfully|manually)(?:[ ,]|$)|(?:^|s )pass$/;
/** Matches openings that begin a sentence but never a command. */
const PROSE_OPENING =
  /^(?:`|\p{Lu}[\p{L}\d]*(?: (?![\w.]*[-/.])|$)|\p{Lu}\p{Ll}* |[^\p{ASCII}]|(?:n\/a|none|tbd|manual\w*|visual\w*|all|check|verify|ensure|confirm)(?: |$)|-$)/u;
const PLAIN_SUCCESS =
  / (?:pass(?:es)?|succeeds?|(?:completes|runs|builds) (?:successfully|cleanly)|exits? (?:with )?(?:0|zero))(?:\.?$|[,;] .*)/;

/**
 * Matches text after a command that expects a non-zero exit, or that describes a file rather than running it.
 */
const NOT_ABOUT_SUCCESS =
  /^[\s:—–→=>(-]*(?:should |must |now |still )*(?:fails?|errors?|blocks?|rejects?|refuses?|throws?|(?:(?:returns?|finds?|shows?|prints?|outputs?|has) )?(?:nothing|empty|(?:no|zero|0) (?:match|result|output|line|hit)\w*)|exists?|contains?|appears?|is (?:empty|executable|documented|shown|displayed)|starts?|serves?|opens?|launches)\b|^[^.;]*\b(?:exits?|exit (?:code|status)) (?:with )?(?:code |status )?(?:[1-9]|non-?zero)/i;
const ABOUT_SUCCESS =
  /^[\s:—–-]*(?:should |must |now |still |all )*(?:pass|succeed|exits? |(?:is|are|stays?) (?:green|clean)|(?:runs?|completes?|builds?) )/i;
/** ASKS matches text before a command that says to run it; FORBIDS matches text that says not to. */
const ASKS = /\b(?:run|running|execute|via|with|using|by|confirm|ensure|verify|check|that):? $|: *$/i;
const FORBIDS = /(?:\b(?:not|never|without|avoid|instead of|rather than|no need)|n['’]t)\b[^.,;]*$/i;
/**
 * Matches commands that never exit, start another agent loop, change something outside the project, or
 * contain a placeholder.
 */
const NEVER_A_CHECK =
  /(?:^|&& )(?:(?:npm|pnpm|yarn|bun|cargo|make)(?: run)? (?:(?:dev|start|serve|watch)(?::(?!test|check|lint|build)[\w:-]+)?|publish|deploy|release)(?!.*--dry-run)(?: |$)|(?:npx|bunx|pnpm exec) (?!jest|vitest|mocha|eslint)[\w@/-]+ (?:dev|start|serve|preview)(?: |$)|ralph(?:ie|y)? (?:run|spec|pipeline)\b|git push|npm i\w* (?:-g|--global))|(?:--watch|runserver|http\.server)(?: |$)|XXX|<[a-z][\w -]*>/;

/**
 * Extracts the command from a sentence that says how to verify a task. Returns null if there is no command;
 * the sentence then still reaches the agent as an acceptance criterion.
 */
export function commandInSentence(sentence: string): string | null {
  const spans = [...sentence.slice(0, 4000).matchAll(/(`+)(.+?)\1(?!`)/g)];
  if (spans.length === 0) {
    const bare = sentence.trim().replace(/^run /i, '').replace(PLAIN_SUCCESS, '');
    return RUNNER.test(bare) && !readsAsProse(bare) && !NEVER_A_CHECK.test(bare) ? bare : null;
  }
  let listOpen = false;
  const commands = spans.flatMap((span, index) => {
    const previous = spans[index - 1];
    const before = sentence.slice(previous ? previous.index + previous[0].length : 0, span.index);
    const after = sentence.slice(span.index + span[0].length, spans[index + 1]?.index);
    const code = (span[2] ?? '').trim().replace(/^\$ /, '');
    const introduced = (index === 0 && before.trim() === '') || /\b(?:run|running|execute):? $/i.test(before);
    const listed = listOpen && /(?:\band|\bthen|[,;&+]) *$/.test(before);
    // Do not run a command that is only mentioned, as in "the README documents `make install`".
    const asked = introduced || listed || ABOUT_SUCCESS.test(after) || (index === 0 && ASKS.test(before));
    const isCommand = RUNNER.test(code)
      ? asked
      : introduced && COMMAND_SHAPE.test(code) && !readsAsProse(code);
    listOpen = (isCommand || introduced) && !FORBIDS.test(before);
    if (!isCommand || !listOpen || NEVER_A_CHECK.test(code)) return [];
    // `wc -l` exits with 0 for any count, so compare its output with the count that the sentence states.
    const count = /^ *(?:should |must )?(?:returns?|prints?|be|is|shows?|outputs?) (\d+)\b/.exec(after)?.[1];
    if (count !== undefined && /\| *wc -l$/.test(code)) return `test $(${code}) -eq ${count}`;
    return NOT_ABOUT_SUCCESS.test(after) ? [] : code;
  });
  return joinCommands(commands);
}

/**
 * Joins the commands of a code block under a "Verify" label. Returns null unless every line is clearly a
 * command.
 */
export function commandInBlock(lines: readonly string[]): string | null {
  const commands = lines
    .join('\n')
    .replace(/\\\n\s*/g, '')
    .split('\n')
    .map((line) =>
      line
        .trim()
        .replace(/^\$ /, '')
        .replace(/\s+#\s[^'"]*$/, ''),
    )
    .filter((line) => line !== '' && !line.startsWith('#'));
  const expectsFailure = lines.some((line) => /#.*\b(?:fail|(?:zero|no) match|nothing)/i.test(line));
  const runnable = commands.every(
    (line) => (RUNNER.test(line) || /^cd \S+$/.test(line)) && !NEVER_A_CHECK.test(line),
  );
  return runnable && !expectsFailure ? joinCommands(commands) : null;
}

/** Extracts the command from a JSON or YAML field that should hold a command but may hold a sentence. */
export function commandInField(value: string): string | null {
  const words = value.replace(/'[^']*'|"[^"]*"/g, '');
  const sentence =
    PROSE_OPENING.test(value) ||
    /^n\/a$/i.test(value) ||
    (!/^echo /.test(value) &&
      (/ (?:should|must) /.test(words) || (readsAsProse(value) && !/[|&;$<>=]/.test(value))));
  return sentence ? commandInSentence(value) : value;
}

function readsAsProse(text: string): boolean {
  return PROSE_WORD.test(text.slice(0, 4000).replace(/'[^']*'|"[^"]*"/g, ''));
}

/** Joins commands into one that passes only if all of them pass. */
export function joinCommands(commands: readonly string[]): string | null {
  const distinct = [...new Set(commands)];
  if (distinct.length <= 1) return distinct[0] ?? null;
  const inSubshell = (command: string): string => (/[#\n]/.test(command) ? `(${command}\n)` : `(${command})`);
  return distinct
    .map((command) => (/;|\|\||[#\n]|^cd .*&&/.test(command) ? inSubshell(command) : command))
    .join(' && ');
}

const LEAVES_WORKTREE = /(?:^|[;&(] *)cd ["']?((?:~|\$HOME|\/(?!tmp\b)|[A-Z]:[\\/])[^\s"';&]*)/;

/** Reports the first open task whose check changes to a fixed folder, where the agent's work is not. */
export function checksOutsideWorktree(tasks: readonly Task[]): Problem[] {
  const [first, ...others] = tasks.filter(
    ({ status, verify }) => status === 'todo' && LEAVES_WORKTREE.test(verify ?? ''),
  );
  if (!first) return [];
  const folder = LEAVES_WORKTREE.exec(first.verify ?? '')?.[1];
  const more = others.length > 0 ? ` (${others.length} more like it)` : '';
  const message = `this task's check runs in ${folder}, and will not see the agent's work; use a path relative to the project${more}`;
  return [warningAt(first, message)];
}
