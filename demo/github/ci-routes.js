import { found, paged, Refusal } from './server.js';
import { appJson, each, identity, repositoryJson, timestamp, urls, WEB } from './shapes.js';

const STARTED = timestamp(Date.now());
const progress = (conclusion) => ({ status: conclusion ? 'completed' : 'in_progress', conclusion });
/** A workflow run's check suite has another id than the run. */
const suiteOf = (run) => run.id + 1_000_000;

function runJson(github, run) {
  const url = `${WEB}/${github.name}/actions/runs/${run.id}`;
  return {
    ...identity(run.id, url),
    ...urls(url, 'jobs logs check_suite cancel rerun artifacts workflow'),
    ...progress(run.conclusion),
    ...each('name display_title', 'CI'),
    ...each('run_number workflow_id', 1),
    ...each('created_at updated_at', STARTED),
    ...each('repository head_repository', repositoryJson(github)),
    path: `.github/workflows/${run.file}`,
    event: run.event,
    run_attempt: run.attempt,
    check_suite_id: suiteOf(run),
    head_branch: run.branch,
    head_sha: run.commit,
    head_commit: null,
    pull_requests: [],
  };
}

function checkJson(github, { id, name, commit, conclusion, run, summary = null, annotations = [] }) {
  const url = `${WEB}/${github.name}/runs/${id}`;
  return {
    ...identity(id, url),
    ...progress(conclusion),
    ...each('external_id details_url', null),
    name,
    head_sha: commit,
    started_at: STARTED,
    completed_at: conclusion && STARTED,
    check_suite: { id: run ? suiteOf(run) : 1 },
    app: appJson(run ? 'github-actions' : 'other-app'),
    output: { title: null, summary, text: null, annotations_count: annotations.length, annotations_url: url },
    pull_requests: [],
  };
}

const statusJson = ({ id, context, state, description }) => ({
  ...identity(id, WEB),
  ...urls(`${WEB}/statuses/${id}`, 'target avatar'),
  ...each('created_at updated_at', STARTED),
  context,
  state,
  description,
});

const annotationJson = ({ path, line, message }) => ({
  ...each('start_line end_line', line),
  ...each('start_column end_column title raw_details', null),
  path,
  message,
  annotation_level: 'failure',
  blob_href: WEB,
});

export function ciRoutes(github) {
  const { ci } = github;
  const check = (id) => found(ci.checks.find((one) => one.id === Number(id)));
  const counted = (request, field, items, toJson, more) =>
    paged(request, items, (page) => ({ ...more, total_count: items.length, [field]: page.map(toJson) }));
  return {
    'GET ~/actions/runs'(request) {
      const runs = ci.runs.filter(({ commit }) => commit === request.url.searchParams.get('head_sha'));
      return counted(request, 'workflow_runs', runs.reverse(), (run) => runJson(github, run));
    },
    'GET ~/commits/:commit/check-runs': (request, commit) =>
      counted(request, 'check_runs', ci.latestChecks(commit).reverse(), (one) => checkJson(github, one)),
    'GET ~/commits/:commit/status'(request, sha) {
      const statuses = ci.latestStatuses(sha);
      const states = statuses.map(({ state }) => state.replace('error', 'failure'));
      // With no status at all, GitHub says `pending`.
      const state = ['failure', 'pending', 'success'].find((one) => states.includes(one)) ?? 'pending';
      const more = { state, sha, repository: repositoryJson(github), url: WEB, commit_url: WEB };
      return counted(request, 'statuses', statuses, statusJson, more);
    },
    'GET ~/check-runs/:id': (_, id) => ({ body: checkJson(github, check(id)) }),
    'GET ~/check-runs/:id/annotations': (request, id) =>
      paged(request, (check(id).annotations ?? []).map(annotationJson)),
    'GET ~/actions/jobs/:id/logs'(_, id) {
      found(check(id).log);
      return { status: 302, headers: { location: `${github.server.url}/downloads/${id}` } };
    },
    'GET /downloads/:id': (_, id) => ({ text: check(id).log }),
    'POST ~/actions/runs/:id/rerun-failed-jobs'(_, id) {
      if (!github.rules.reruns) throw new Refusal(403, 'Resource not accessible by personal access token');
      if (!ci.rerun(found(ci.runs.find((run) => run.id === Number(id)))))
        throw new Refusal(403, 'This workflow run cannot be retried');
      return { status: 201, body: {} };
    },
  };
}
