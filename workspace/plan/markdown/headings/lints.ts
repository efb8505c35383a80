import { type Problem, warningAt } from '../../../../domain/plan/task.ts';
import { type MarkdownLine, type Outline, stripDecoration } from '../syntax/outline.ts';

const EXAMPLE_NEARBY = 3;

/** Ralphie's wording rules: a spec should say what is wanted and leave the implementation to the agent. */
const LINTS: [
  name: string,
  advice: string,
  applies: (line: MarkdownLine, lines: readonly MarkdownLine[]) => boolean,
][] = [
  [
    'code_snippet',
    'a code block that is not labelled as an example',
    ({ kind, blockEnd, index }, lines) =>
      kind === 'code' &&
      blockEnd !== undefined &&
      /^\s*(?:```|~~~)/.test(lines[index]?.text ?? '') &&
      !lines
        .slice(Math.max(index - EXAMPLE_NEARBY, 0), index)
        .some(({ text }) => /example|e\.g\.|verif|sample/i.test(text)),
  ],
  [
    'file_line_reference',
    'a line number, which will go stale',
    ({ kind, text }) => kind === 'text' && /\w\.[a-z]{1,4}:\d+\b(?!\/)/.test(text) && !text.includes('://'),
  ],
  [
    'shell_command',
    'a command as a deliverable; say what should be true instead',
    ({ kind, text }) =>
      kind === 'text' && /^\s*[-*+]\s+`?(?:npm|npx|pnpm|yarn|git|curl|docker|pip|mkdir|cd) /.test(text),
  ],
  [
    'technical_notes_section',
    'a section on how to build it',
    ({ kind, text }) =>
      kind === 'heading' && /^(?:technical|implementation) (?:notes|details)/i.test(stripDecoration(text)),
  ],
  [
    'implementation_instruction',
    'an instruction on how to build it; say what is wanted instead',
    ({ kind, text }) =>
      kind === 'text' &&
      /^\s*[-*+]\s+(?:use \S+ to\b|(?:remove|change|edit|modify) .{0,80}\blines? \d)/i.test(text),
  ],
];

export function lintWording({ lines }: Outline): Problem[] {
  return lines.flatMap((line) =>
    LINTS.flatMap(([name, advice, applies]) =>
      applies(line, lines) ? { ...warningAt(line.index + 1, `${advice} (${name})`), style: true } : [],
    ),
  );
}
