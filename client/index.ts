// ralph's public API: the operations behind the CLI, the dashboard, the MCP server and the extension.
// Those views import the modules of client/api individually, so that each command loads only the code that
// it needs. A failure that the user can correct is a UserError, which has a message and a next step.

// Operations with a description and an input schema, which the dashboard and the MCP server offer by name.
export { ACTIONS, type ActionContext } from './api/actions.ts';
// Sessions of the built-in agent.
export { type Chat, withChat } from './api/agent/chat.ts';
export { undoLastRequest } from './api/agent/checkpoints.ts';
export { prepareSession } from './api/agent/prepare.ts';
export { cleanSessions, findSession, listSessions } from './api/agent/sessions.ts';
export { checkpointSession, createCheckpoint, listCheckpoints } from './api/checkpoints/index.ts';
export { revertTo } from './api/checkpoints/revert.ts';
export { checkoutForRun, openCheckout, openFolder, openHome, resolveFolder } from './api/context.ts';
// Errors, shared types, and the handles that operations take.
export { EXIT, UntrustedSettingsError, UserError } from './api/errors.ts';
// Evidence and checkpoints.
export { listAttempts } from './api/evidence/attempts.ts';
export {
  findEvidence,
  readEvidenceManifest,
  readEvidencePart,
  verifyEvidence,
} from './api/evidence/index.ts';
// Follow pull requests, and work through a backlog of issues.
export { type BacklogRequest, startBacklog, stopBacklog } from './api/forge/backlog.ts';
export { followPull, unfollowPull } from './api/forge/follow.ts';
export {
  type BacklogView,
  listFollowedPulls,
  type PullView,
  readBacklog,
  watchPull,
} from './api/forge/views.ts';
// Start and control a run.
export { updateGuidance } from './api/guidance.ts';
// Do a task in an editor's chat, and hand in the result.
export { handIn } from './api/handoff/hand-in.ts';
export { preparePrompt } from './api/handoff/prompt.ts';
// Deal with tasks that were set aside, and with what failures have taught.
export { addLearning, listLearnings } from './api/learnings.ts';
// Maintain the engine and clean up after runs.
export { clean } from './api/maintenance/clean.ts';
export { engineStatus, serveInForeground, startEngine, stopEngine } from './api/maintenance/engine.ts';
export { removeNamedRun } from './api/maintenance/named-runs.ts';
export { describeService, installService, uninstallService } from './api/maintenance/service.ts';
export { repairAllCheckouts, repairCheckout } from './api/maintenance/watchdog.ts';
export { beginPublishing } from './api/pipeline/publish.ts';
// Pipelines. `startRun` takes the options that `pipelineOf…` and `branchJob` return.
export { listPipelines, readPipeline } from './api/pipeline/records.ts';
// Read and edit a plan.
export { seedFeature } from './api/pipeline/seed.ts';
export { branchJob } from './api/pipeline/single-phase.ts';
export { type SpecInteraction, type SpecRequest, type SpecResult, writeSpec } from './api/pipeline/spec.ts';
export { pipelineOfObjective, pipelineOfPlan } from './api/pipeline/start.ts';
export type { PlanChoice } from './api/plan/current-plan.ts';
export { addTask, releaseTask, skipTask } from './api/plan/edit.ts';
export { archivePlan, listSpecs } from './api/plan/specs.ts';
export { splitTask } from './api/plan/split.ts';
export { findTask, listTasks, type TaskDetail } from './api/plan/tasks.ts';
export { type Validation, validatePlan } from './api/plan/validate.ts';
export { planDryRun } from './api/preflight/dry-run.ts';
// Runs on a team's workers.
export { repositoryAround } from './api/remote/cluster.ts';
export { addSchedule, listSchedules, removeSchedule } from './api/remote/schedules.ts';
export { serveRepository } from './api/remote/serve.ts';
export { startTeamRun } from './api/remote/start.ts';
export { openTeamRun } from './api/remote/target.ts';
export { pause, resume, stop } from './api/run/control.ts';
export { approve, diagnose, findDeadLetter, listDeadLetters, recover, requeue } from './api/run/recovery.ts';
export { startRun } from './api/run/start.ts';
// Set up a project and check the machine.
export { deleteSecret, listSecrets, setSecret } from './api/secrets.ts';
export { explainSetAside, type SetAsideTask } from './api/set-aside.ts';
export { createDemo } from './api/setup/demo.ts';
export { runDoctor } from './api/setup/doctor.ts';
export type { DoctorResult } from './api/setup/finding.ts';
export { initProject } from './api/setup/init.ts';
export { readStatus } from './api/status/index.ts';
export { readLogs } from './api/status/logs.ts';
export { renderReport } from './api/status/report/render.ts';
export { listAllRuns } from './api/status/runs/all-runs.ts';
export { listRuns, statusOfRun } from './api/status/runs/past-runs.ts';
export { type PlanStats, readStats } from './api/status/stats.ts';
// Observe runs. These read files, so they also work while the engine is down.
export { RunFeed, type RunOverview } from './api/status/views/feed.ts';
export { watchRun } from './api/status/watch.ts';
// Consent to a repository's settings.
export { revokeTrust, trustSettings, untrustedSettings } from './api/trust/index.ts';
export type * from './api/types.ts';
