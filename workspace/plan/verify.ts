/** Programs and forms that cannot be the start of a sentence: "make sure" and "go to" are not among them. */
const RUNNER =
  /^(?:cd \S+ && |[A-Z_]+=\S+ )*(?:(?:npm|npx|pnpm|yarn|bunx?|deno|node|tsc|vitest|jest|eslint|pytest|python3?|uv|poetry|ruff|mypy|tox|cargo|mvn|gradle|dotnet|rspec|rake|phpunit|ctest|bash|sh)(?: |$)|(?:go|swift|mix) (?:test|vet|build|run)\b|make(?:$| (?:-|test|check|lint|build|all|ci)\b)|(?:test|grep|diff|\[) [-!]|\.\/[\w-]|(?:true|false)$)/;
/** A lower-case word with arguments, or a script. A file's name, a function call or a `/command` is neither. */
const COMMAND_SHAPE =
  /^(?:! |[A-Z_]+=\S+ )*(?:[a-z][a-z0-9_-]* +[^\s=:({]|[\w./-]+\.sh(?: |$)|(?:\w+\/)?bin\/[\w-]+ )/;
const PROSE_WORD =
  /(?:^| )(?:should|must|shows?|shown|prints?|printed|returns?|passe[sd]|succeeds|works|exists|contains|appears|renders|the|that|is|are|and|with|without|not|in|correctly|successfully|manually)(?:[ ,]|$)|(?:^|s )pass$/;
/** How a sentence opens, and no command does. */
const PROSE_OPENING =
  /^(?:`|\p{Lu}[\p{L}\d]*(?: (?![\w.]*[-/.])|$)|\p{Lu}\p{Ll}* |[^\p{ASCII}]|(?:n\/a|none|tbd|manual\w*|visual\w*|all|check|verify|ensure|confirm)(?: |$)|-$)/u;
const PLAIN_SUCCESS =
  / (?:pass(?:es)?|succeeds?|(?:completes|runs|builds) (?:successfully|cleanly)|exits? (?:with )?(?:0|zero))(?:\.?$|[,;] .*)/;

/** The author expects what a shell would call a failure, or is speaking of the file and not of running it. */
const NOT_ABOUT_SUCCESS =
  /^[\s:—–→=>(-]*(?:should |must |now |still )*(?:fails?|errors?|blocks?|rejects?|refuses?|throws?|(?:(?:returns?|finds?|shows?|prints?|outputs?|has) )?(?:nothing|empty|(?:no|zero|0) (?:match|result|output|line|hit)\w*)|exists?|contains?|appears?|is (?:empty|executable|documented|shown|displayed)|starts?|serves?|opens?|launches)\b|^[^.;]*\b(?:exits?|exit (?:code|status)) (?:with )?(?:code |status )?(?:[1-9]|non-?zero)/i;
const ABOUT_SUCCESS =
  /^[\s:—–-]*(?:should |must |now |still |all )*(?:pass|succeed|exits? |(?:is|are|stays?) (?:green|clean)|(?:runs?|completes?|builds?) )/i;
/** Words before a command that ask for it, and words that forbid it. */
const ASKS = /\b(?:run|running|execute|via|with|using|by|confirm|ensure|verify|check|that):? $|: *$/i;
const FORBIDS = /(?:\b(?:not|never|without|avoid|instead of|rather than|no need)|n['’]t)\b[^.,;]*$/i;
/** It would never exit, start another agent loop, change something outside the project, or has a placeholder in it. */
const NEVER_A_CHECK =
  /(?:^|&& )(?:(?:npm|pnpm|yarn|bun|cargo|make)(?: run)? (?:dev|start|serve|watch|publish|deploy|release)(?!.*--dry-run)(?: |$)|ralph(?:ie|y)? (?:run|spec|pipeline)\b|git push|npm i\w* (?:-g|--global))|(?:--watch|runserver|http\.server)(?: |$)|XXX|<[a-z][\w -]*>/;

/**
 * The command in a sentence that says how to verify a task, or null when it is all prose. What is not
 * run still reaches the agent, as an acceptance criterion.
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
    const invited = (index === 0 && before.trim() === '') || /\b(?:run|running|execute):? $/i.test(before);
    const listed = listOpen && /(?:\band|\bthen|[,;&+]) *$/.test(before);
    // A command that is merely mentioned, as in "the README documents `make install`", is not asked for.
    const asked = invited || listed || ABOUT_SUCCESS.test(after) || (index === 0 && ASKS.test(before));
    const isCommand = RUNNER.test(code) ? asked : invited && COMMAND_SHAPE.test(code) && !readsAsProse(code);
    listOpen = (isCommand || invited) && !FORBIDS.test(before);
    if (!isCommand || !listOpen || NEVER_A_CHECK.test(code)) return [];
    // `wc -l` succeeds whatever it counts, so the stated count becomes the test.
    const count = /^ *(?:should |must )?(?:returns?|prints?|be|is|shows?|outputs?) (\d+)\b/.exec(after)?.[1];
    if (count !== undefined && /\| *wc -l$/.test(code)) return `test $(${code}) -eq ${count}`;
    return NOT_ABOUT_SUCCESS.test(after) ? [] : code;
  });
  return allOf(commands);
}

/** The commands of a code block under a "Verify" label, if every line of it is plainly one. */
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
  return runnable && !expectsFailure ? allOf(commands) : null;
}

/** For a field of JSON or YAML that is meant to hold a command, but in some plans holds a sentence. */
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

/** One command that passes only if each of these does. */
export function allOf(commands: readonly string[]): string | null {
  const distinct = [...new Set(commands)];
  if (distinct.length <= 1) return distinct[0] ?? null;
  const fenced = (command: string): string => (/[#\n]/.test(command) ? `(${command}\n)` : `(${command})`);
  return distinct
    .map((command) => (/;|\|\||[#\n]|^cd .*&&/.test(command) ? fenced(command) : command))
    .join(' && ');
}
