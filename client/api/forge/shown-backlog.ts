// The backlog and the pull requests that the dashboard and the editor show, and reread every second.
import { messageOf, UserError } from '../../../domain/errors.ts';
import { teamBacklogFile } from '../../../workspace/remote/run-links.ts';
import type { Checkout } from '../../../workspace/store/checkout.ts';
import { type ForgeTarget, forgeTargetOf, withWorkflows } from './target.ts';
import {
  type BacklogView,
  backlogView,
  listFollowedPulls,
  type PullView,
  pullView,
  readBacklog,
} from './views.ts';

export interface ShownBacklog {
  backlog: BacklogView | null;
  pulls: PullView[];
  /** Set if the backlog is on a team's workers. `problem` says why it cannot be read, or may be out of date. */
  team: { loading: boolean; problem: string | null } | null;
}

const TEAM_POLL_MS = 5000;

/** The last answer from each team's workers, by the folder that asks, and when to ask again. */
const answers = new Map<string, { shown: ShownBacklog; askAt: number }>();

/** The team's workers, if this clone last started a backlog there or is the copy of a team's run. */
export function backlogTargetOf(checkout: Checkout): ForgeTarget {
  const target = forgeTargetOf(checkout.main);
  return { ...target, remote: target.remote || (!!teamBacklogFile(checkout.main).read() && {}) };
}

function askTeam(target: ForgeTarget): Promise<ShownBacklog> {
  return withWorkflows(
    target,
    () => {},
    async (workflows) => {
      const input = await workflows.readBacklog();
      const open = (input?.state.items ?? []).flatMap(({ stage, pull }) =>
        stage === 'following' && pull ? workflows.readFollow(pull.number) : [],
      );
      return {
        backlog: input && backlogView(input, true),
        pulls: (await Promise.all(open)).flatMap((pull) => (pull ? pullView(pull, true) : [])),
        team: { loading: false, problem: null },
      };
    },
  );
}

/** Returns the last answer at once and asks again in the background, so that a slow server holds up no view. */
function lastTeamAnswer(target: ForgeTarget): ShownBacklog {
  const last = answers.get(target.cwd) ?? {
    shown: { backlog: null, pulls: [], team: { loading: true, problem: null } },
    askAt: 0,
  };
  answers.set(target.cwd, last);
  if (Date.now() >= last.askAt) {
    last.askAt = Number.POSITIVE_INFINITY;
    void askTeam(target)
      .catch((error): ShownBacklog => {
        const problem = error instanceof UserError ? `${error.message} ${error.next}` : messageOf(error);
        return { ...last.shown, team: { loading: false, problem } };
      })
      .then((shown) => Object.assign(last, { shown, askAt: Date.now() + TEAM_POLL_MS }));
  }
  return last.shown;
}

export async function readShownBacklog(checkout: Checkout): Promise<ShownBacklog> {
  const target = backlogTargetOf(checkout);
  const pulls = listFollowedPulls(checkout.main);
  if (!target.remote) return { backlog: await readBacklog(target), pulls, team: null };
  const answer = lastTeamAnswer(target);
  const others = pulls.filter(({ number }) => !answer.pulls.some((pull) => pull.number === number));
  return { ...answer, pulls: [...others, ...answer.pulls] };
}
