// What the user is shown before a command runs.
import { type ApprovalScope, scopeOf } from '../../api/agent/approvals.ts';
import type { Question } from '../../api/types.ts';
import { paint } from '../output/terminal.ts';
import { visible } from './changes.ts';

type Shown = Pick<Question, 'text' | 'confirms' | 'writesGit'>;

export const indented = (text: string): string => text.replace(/^/gm, '    ');

const describeScope = (scope: ApprovalScope): string =>
  'exact' in scope
    ? 'this exact command'
    : `${scope.kinds.map((kind) => `\`${kind}\``).join(', ')} with any arguments`;

export function describeQuestion(question: Shown): string {
  const { text, confirms, writesGit } = question;
  if (!confirms) return paint('bold', text);
  const scope = scopeOf(question);
  const choices = [
    'y: yes',
    ...(scope ? [`a: always allow ${describeScope(scope)}, until you exit`] : []),
    'n: no, or say what to do instead',
  ];
  return [
    paint('bold', `The agent wants to run${writesGit ? ', with write access to the git repository' : ''}:`),
    indented(visible(text)),
    paint('dim', choices.join(' · ')),
  ].join('\n');
}

/** The prompt for a command. It says so if the start of the command has scrolled off the screen. */
export function confirmationPrompt(question: Shown, { rows = 24, columns = 80 }: NodeJS.WriteStream): string {
  const height = indented(visible(question.text))
    .split('\n')
    .reduce((sum, line) => sum + Math.ceil(line.replaceAll('\t', ' '.repeat(8)).length / (columns || 80)), 0);
  const warning =
    height + 4 > (rows || 24) ? `The command fills ${height} lines. Scroll up to read all of it. ` : '';
  return `${warning}Run it? [${scopeOf(question) ? 'y/a/N' : 'y/N'}] `;
}
