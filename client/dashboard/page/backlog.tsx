import type { BacklogView, IssueView, PullView } from '../../api/forge/views.ts';
import { dollars, plural } from '../../api/format/index.ts';
import type { ListedRun } from '../../api/status/runs/run-list.ts';
import type { RunOverview } from '../../api/status/views/overview.ts';
import { Badge, Card, Empty, ExternalLink, MessageText, State } from './components/basic.tsx';
import { FormButton } from './components/form.tsx';
import { type Column, Table } from './components/table.tsx';
import { useRequest } from './data/requests.ts';
import { Link } from './route.tsx';
import { costOrTokens } from './runs.tsx';

function Subject({ item: { url, number, title, summary } }: { item: IssueView | PullView }) {
  return (
    <>
      <ExternalLink url={url}>
        #{number} {title}
      </ExternalLink>
      <p class="dim">
        <MessageText text={summary} />
      </p>
    </>
  );
}

function Issues({ backlog }: { backlog: BacklogView }) {
  const {
    label,
    state,
    issues,
    unlisted,
    merges,
    maxIssues,
    maxPulls,
    spentTodayUsd,
    dailyCostUsd,
    trouble,
  } = backlog;
  const { value: runs = [] } = useRequest<ListedRun[]>(
    'runs',
    {},
    issues.map(({ stage, summary }) => stage + summary).join(),
  );
  const runOf = ({ branch }: IssueView): ListedRun | undefined =>
    runs.find((run) => run.name && run.branch === branch);
  const columns: Column<IssueView>[] = [
    {
      title: 'Status',
      cell: (issue) => (
        <State
          state={issue.needsPerson ? 'needs_you' : issue.stage === 'waiting' ? 'todo' : issue.stage}
          label={issue.label}
        />
      ),
    },
    { title: 'Issue', kind: 'main', cell: (issue) => <Subject item={issue} /> },
    {
      title: 'Pull request',
      cell: ({ pull }) => pull && <ExternalLink url={pull.url}>#{pull.number}</ExternalLink>,
    },
    {
      title: 'Run',
      cell: (issue) => runOf(issue) && <Link to={{ run: runOf(issue)?.id }}>{runOf(issue)?.name}</Link>,
    },
    { title: 'Cost', kind: 'number', cell: ({ usage }) => costOrTokens(usage) },
  ];
  const rules = [
    `${plural(maxIssues, 'issue')} at once`,
    `at most ${plural(maxPulls, 'open pull request')}`,
    merges ? 'ralph merges them' : 'you merge them',
    (spentTodayUsd > 0 || dailyCostUsd) &&
      `${dollars(spentTodayUsd)} spent today${dailyCostUsd ? ` of ${dollars(dailyCostUsd)}` : ''}`,
  ];
  const tools = [
    <Badge key="state" state={state} />,
    state === 'running' && (
      <FormButton
        key="stop"
        action="stop_backlog"
        title="Stop the backlog?"
        submit="Stop the backlog"
        about="Its pipelines stop, and its pull requests are no longer followed. All work is kept."
      >
        Stop the backlog…
      </FormButton>
    ),
  ];
  return (
    <Card title={`Issues labelled “${label}”`} aside={tools}>
      <p class="dim">{rules.filter(Boolean).join(' · ')}</p>
      {trouble && (
        <p class="callout warn">
          <MessageText text={trouble} />
        </p>
      )}
      {issues.length === 0 && <Empty>No issue has this label.</Empty>}
      <Table rows={issues} columns={columns} keyOf={({ number }) => number} />
      {unlisted > 0 && <p class="dim">{unlisted} more are waiting.</p>}
    </Card>
  );
}

const PULL_COLUMNS: Column<PullView>[] = [
  {
    title: 'Status',
    cell: ({ needsPerson, stage }) =>
      needsPerson ? (
        <State state="needs_you" label="needs you" />
      ) : (
        <State state={stage === 'watching' ? 'merged' : stage} />
      ),
  },
  {
    title: 'Pull request',
    kind: 'main',
    cell: (pull) => [
      <Subject key="subject" item={pull} />,
      pull.trouble && <MessageText key="trouble" text={pull.trouble} />,
    ],
  },
  { title: 'CI repairs', kind: 'number', cell: ({ rounds }) => rounds.ci },
  { title: 'Review rounds', kind: 'number', cell: ({ rounds }) => rounds.review },
  { title: 'Cost', kind: 'number', cell: ({ usage }) => costOrTokens(usage) },
  {
    title: 'Following',
    cell: ({ number, stage, inBacklog }) =>
      stage === 'open' &&
      !inBacklog && (
        <FormButton
          action="unfollow"
          input={{ number }}
          title={`Stop following #${number}?`}
          submit="Stop following"
          about="ralph no longer answers its CI and its comments. The pull request stays open."
        >
          Stop…
        </FormButton>
      ),
  },
];

export function Backlog({ overview: { backlog, pulls, team } }: { overview: RunOverview }) {
  if (team?.loading) return <Empty>Asking the team's workers…</Empty>;
  if (!backlog && pulls.length === 0 && !team?.problem)
    return (
      <Empty>
        No backlog has been started. To turn labelled issues into pull requests, run{' '}
        <code>ralph backlog start --label NAME{team && ' --remote'}</code>.
      </Empty>
    );
  return (
    <>
      {team?.problem && (
        <p class="callout warn">
          The team's backlog cannot be read{backlog && ', so this may be out of date'}.{' '}
          <MessageText text={team.problem} />
        </p>
      )}
      {backlog && <Issues backlog={backlog} />}
      {pulls.length > 0 && (
        <Card title="Pull requests" count={pulls.length}>
          <Table rows={pulls} columns={PULL_COLUMNS} keyOf={({ number }) => number} />
        </Card>
      )}
    </>
  );
}
