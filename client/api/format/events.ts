import { PHASES } from '../../../domain/pipeline/pipeline.ts';
import { REMEDIES } from '../../../domain/recovery/playbook.ts';
import type { RunEvent } from '../../../domain/reporting/events.ts';
import { quoteNames } from '../../../domain/reporting/text/facts.ts';
import { checkLabel, describeUnfinished, isMeasurement } from '../../../domain/reporting/text/proof.ts';
import { formatDuration, listed, oneLine, plural, printable } from '../../../domain/text.ts';
import { shortCommand } from '../../../domain/verification/checks/project-check.ts';
import { PROOFS } from '../../../domain/verification/proof.ts';
import { describeFinding, describeObjections } from '../../../domain/verification/review/review.ts';

const EXCERPT_LINES = 8;

export type TextStyle = 'bold' | 'dim' | 'red' | 'green' | 'yellow' | 'cyan';
/** Applies a style to text, and removes any control characters from the text. */
export type Paint = (style: TextStyle, text: string) => string;

export interface EventLineOptions {
  /** Also show what the agent says, and each tool that it calls. */
  verbose?: boolean;
  /** Start each line with its task's id, to tell parallel agents apart. */
  tagged?: boolean;
  /** By default the lines have no styles. */
  paint?: Paint;
}

/** Package managers print such lines before each script that they start. */
const SCRIPT_BANNER = /^[>$] \S/;
/** Matches a test runner's report of a failure, or a compiler's `file:line:column:` message. */
const FIRST_FAILURE = /^\s*(?:not ok|✖|FAIL)|Error\b|^[^\s:]+\.\w+:\d+:\d+: /;

const unstyled: Paint = (_style, text) => printable(text);

/** Says in one line what an agent or a check is doing. */
export function actionOf(event: RunEvent): string | undefined {
  if (event.event === 'tool') return `${event.name} ${event.path}`;
  if (event.event === 'step') return `running ${event.label}`;
  return event.event === 'text' ? oneLine(event.text) : undefined;
}

const indented = (paint: Paint, text: string, prefix: string): string[] =>
  text.split('\n').map((line) => paint('dim', prefix + line));

/** Describes an event as lines of a log. Some events have no lines. */
export function eventLines(
  event: RunEvent & { candidate?: number },
  { verbose = false, tagged = false, paint = unstyled }: EventLineOptions,
): string[] {
  const lines = linesOf(event, verbose, paint);
  const taskId = (tagged || event.candidate) && 'taskId' in event && event.taskId;
  const candidate = event.candidate ? ` #${event.candidate}` : '';
  const tag = (line: string): string =>
    `  ${paint('dim', oneLine(taskId || '', 24) + candidate)} ${line.replace('  ', '')}`;
  return taskId && event.event !== 'iteration' && event.event !== 'diagnosing' ? lines.map(tag) : lines;
}

function linesOf(event: RunEvent, verbose: boolean, paint: Paint): string[] {
  switch (event.event) {
    case 'iteration': {
      const attempt =
        event.attempt > 1 ? paint('dim', ` (attempt ${event.attempt} of ${event.lastAttempt})`) : '';
      const candidate = event.candidate
        ? paint('dim', `, candidate ${event.candidate} of ${event.candidates}`)
        : '';
      const others = event.with.length > 0 ? paint('dim', `, with ${event.with.join(', ')}`) : '';
      return [
        `${paint('cyan', '▶')} ${paint('bold', event.taskId)} ${printable(event.title)}${others}${attempt}${candidate}${event.fallback ? paint('dim', ` on ${event.fallback}`) : ''}`,
      ];
    }
    case 'text':
      return verbose ? indented(paint, event.text, '  │ ') : [];
    case 'tool':
    case 'step':
      return verbose ? indented(paint, actionOf(event) ?? '', '  · ') : [];
    case 'check':
      return checkLines(event, paint);
    case 'queued':
      return event.behind.length > 0 && event.conflicts.length === 0
        ? [paint('dim', `  ⇢ queued behind ${listed(event.behind, 4)}, and checked with their work`)]
        : [];
    case 'reviewing':
      return [`  ${paint('cyan', '? review:')} ${printable(event.about.join('; '))}`];
    case 'review':
      return [
        `  ${event.verdict === 'approve' ? paint('green', '✓ the reviewer approves') : paint('red', `✗ the reviewer ${event.verdict ? 'rejects the work' : 'gave no verdict'}`)}`,
        ...describeObjections(event)
          .slice(0, EXCERPT_LINES)
          .flatMap((objection) => indented(paint, objection, '    ')),
      ];
    case 'phase':
      return ['end', 'approve-plan', 'approve-push', 'adopt', 'replenish'].includes(event.phase)
        ? []
        : [paint('bold', `── ${PHASES[event.phase]}`)];
    case 'plan':
      return [
        ...event.tasks.flatMap(({ id, title, dependsOn, verify }) => [
          `  ${paint('bold', id)} ${printable(title)}${dependsOn.length > 0 ? paint('dim', ` (after ${dependsOn.join(', ')})`) : ''}`,
          ...(verify ? indented(paint, verify, '     $ ') : []),
        ]),
        ...(event.projectCheck ? [`  After each: ${printable(event.projectCheck)}`] : []),
      ];
    case 'findings':
      return [
        paint(
          'dim',
          `  reviewed for ${event.reviewers.join(', ') || 'nothing'}: ${plural(event.findings.length, 'finding')}`,
        ),
        ...event.findings.map(
          (finding) => `  ${paint(finding.severity === 'P1' ? 'red' : 'yellow', describeFinding(finding))}`,
        ),
      ];
    case 'commit':
      return [`  ${paint('green', '✓ landed')} ${event.hash.slice(0, 7)} ${printable(event.message)}`];
    case 'iteration_done':
      return [
        ...(event.unfinished
          ? [`  ${paint('yellow', `! ${oneLine(describeUnfinished(event.unfinished), 300)}`)}`]
          : []),
        ...outcomeLines(event, paint),
      ];
    case 'seated':
      return [paint('dim', `  on ${printable(event.host)}`)];
    case 'diagnosing':
      return [
        `${paint('cyan', '?')} ${paint('bold', event.taskId)} is being diagnosed: ${printable(event.why)}`,
      ];
    case 'diagnosis':
      return [
        `  ${paint('yellow', event.category.replace('_', ' '))}: ${printable(event.summary)}`,
        ...(event.applied ? [`  → ralph will ${REMEDIES[event.remedy]}`] : []),
      ];
    case 'fallback':
      return [
        `  ${paint('yellow', `→ ${event.to} takes over`)} until ${new Date(event.until).toLocaleString()}: ${printable(event.reason)}`,
      ];
    case 'set_aside':
      return [
        `  ${paint('yellow', '! set aside')}${event.status === 'blocked' ? `: ${printable(event.reason)}` : ''}`,
        ...(event.ref ? [paint('dim', `    its work is under ${event.ref}`)] : []),
        paint('dim', `    ${event.next}`),
      ];
    case 'waiting':
      return [
        `  ${paint('yellow', '… waiting')} until ${new Date(event.until).toLocaleString()}: ${printable(event.reason)}`,
      ];
    case 'regression':
      return [`${event.status === 'found' ? paint('yellow', '!') : ' '} ${printable(event.message)}`];
    case 'notice':
      return [printable(event.message)];
    case 'warning':
      return [`${paint('yellow', '!')} ${printable(event.message)}`];
    default:
      return [];
  }
}

function outcomeLines(event: Extract<RunEvent, { event: 'iteration_done' }>, paint: Paint): string[] {
  if (event.proof === 'unproved')
    return [`  ${paint('yellow', '! unproved:')} its checks do not prove it, and review is off`];
  if (event.proof && event.proof !== 'tested') return [paint('dim', `    ${PROOFS[event.proof]}`)];
  if (event.outcome === 'stopped' || event.outcome === 'over_budget')
    return [paint('dim', '  ■ stopped; its work is kept')];
  if (event.outcome === 'not_chosen')
    return [paint('dim', `  · candidate ${event.candidate} is not chosen: ${printable(event.reason ?? '')}`)];
  if (event.outcome === 'outrun')
    return [paint('dim', '  ↻ the branch has new commits, so its work is checked again')];
  if (event.outcome === 'lost')
    return [`  ${paint('yellow', '↻ its host is lost;')} another host continues from the last pushed work`];
  if (event.outcome === 'clashed')
    return [`  ${paint('yellow', '↩ back to its agent:')} ${printable(event.reason ?? '')}`];
  return event.outcome === 'refused'
    ? [
        `  ${paint('red', '✗ refused:')} ${printable(event.reason ?? '')}${event.repetition ? paint('dim', ` (${event.repetition})`) : ''}`,
      ]
    : [];
}

function checkLines(event: Extract<RunEvent, { event: 'check' }>, paint: Paint): string[] {
  const indent = event.taskId === null ? '' : '  ';
  const mark = event.passed ? paint('green', '✓') : paint('red', '✗');
  const time = paint(
    'dim',
    `(${event.reused ? 'already run on these files' : formatDuration(event.duration_ms)})`,
  );
  const subject = `${checkLabel(event)}: ${oneLine(shortCommand(event.command), 100)}`;
  const { flakyTests = [] } = event;
  const flaky =
    flakyTests.length > 0
      ? `${quoteNames(flakyTests, 5)} both failed and passed on identical files`
      : event.flaky && 'this check failed earlier on identical files';
  const notes = flaky ? [`${indent}${paint('yellow', '! flaky:')} ${flaky}`] : [];
  // The first run has already been shown, with its output.
  if (event.repeated && !event.passed)
    return isMeasurement(event) ? notes : [`${indent}${mark} ${subject} fails again ${time}`, ...notes];
  if (isMeasurement(event))
    return [
      `${indent}${paint('dim', `· ${subject} ${event.passed ? 'passes' : 'fails'}`)} ${time}`,
      ...notes,
    ];
  if (event.repeated && !flaky) return [`${indent}${mark} ${subject} passes after the build ${time}`];
  if (!event.passed && event.required === false)
    return [`${indent}${paint('dim', `· ${subject} fails, as it did before this work`)} ${time}`, ...notes];
  const head = [`${indent}${mark} ${subject} ${time}`, ...notes];
  if (event.passed) return head;
  const lines = event.excerpt.split('\n').filter((line) => line.trim() !== '');
  const from = Math.max(
    0,
    lines.findIndex((line) => FIRST_FAILURE.test(line)),
    lines.findIndex((line) => !SCRIPT_BANNER.test(line)),
  );
  const shown = lines
    .slice(Math.min(from, Math.max(0, lines.length - EXCERPT_LINES)))
    .slice(0, EXCERPT_LINES);
  return [
    ...head,
    ...[...shown, `(full log: ${event.log})`].flatMap((line) => indented(paint, line, `${indent}  `)),
  ];
}
