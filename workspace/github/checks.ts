import * as z from 'zod';
import type { Forge } from '../../domain/forge/forge.ts';
import type { GitHubApi } from './http/api.ts';
import { hasStatus } from './http/errors.ts';
import { checkRunSchema, joinChecks, type Status, statusSchema, workflowRunSchema } from './join-checks.ts';

const workflowRunsPage = z
  .object({ workflow_runs: z.array(workflowRunSchema) })
  .transform((page) => page.workflow_runs);
const checkRunsPage = z.object({ check_runs: z.array(checkRunSchema) }).transform((page) => page.check_runs);
const statusesPage = z.object({ statuses: z.array(statusSchema) }).transform((page) => page.statuses);

/** The latest status of each context. */
export const statusesOf = (api: GitHubApi, commit: string): Promise<Status[]> =>
  api.list(`${api.repo}/commits/${commit}/status`, statusesPage);

export function checkMethods(api: GitHubApi): Pick<Forge, 'checks' | 'rerun'> {
  return {
    async checks(commit) {
      // Workflow runs are read first, so that one which has ended is never seen without its last jobs.
      const runs = await api.listIfOffered(
        `${api.repo}/actions/runs?head_sha=${commit}&exclude_pull_requests=true`,
        workflowRunsPage,
      );
      const checkRuns = await api.list(
        `${api.repo}/commits/${commit}/check-runs?filter=latest`,
        checkRunsPage,
      );
      return joinChecks(runs, checkRuns, await statusesOf(api, commit));
    },

    async rerun(rerunId) {
      try {
        await api.write('POST', `${api.repo}/actions/runs/${rerunId}/rerun-failed-jobs`, {});
        return true;
      } catch (error) {
        if (hasStatus(error, 403, 404, 409, 422)) return false;
        throw error;
      }
    },
  };
}
