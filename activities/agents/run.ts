import { providersOf } from '../../domain/run/spec.ts';
import { printable } from '../../domain/text.ts';
import { withoutMarks } from '../../workspace/secrets/marks.ts';
import { mask } from '../../workspace/secrets/mask.ts';
import type { Job } from '../context.ts';
import type { AgentAssignment, AgentRunResult } from './agent-run.ts';
import { runBuiltinAgent } from './builtin-agent.ts';
import { runCliAgent } from './cli-agent.ts';
import { runEditorAgent } from './editor-agent.ts';
import { PROVIDERS } from './providers/index.ts';
import { modelOf } from './transcripts/priced-reader.ts';

/** Runs or adopts an agent of any role. The caller must have prepared the slot's files. The answer is masked. */
export async function runRole(job: Job, assignment: AgentAssignment): Promise<AgentRunResult> {
  const { spec } = job.run;
  const { role, input, preferred } = assignment;
  const candidates = [preferred ?? (role === 'review' ? spec.reviewer : null), ...providersOf(spec)];
  const chosen = candidates.find((one) => one?.name === input.provider) ?? spec.providers[0];
  const { invoke, api } = PROVIDERS[chosen.name];
  const { ledger } = job.run;
  const { folder } = assignment.location;
  ledger.beginCall(folder, input.key, { role, provider: chosen.name, model: modelOf(chosen) });
  const result = await (invoke
    ? runCliAgent(job, assignment, chosen, invoke)
    : (api ? runBuiltinAgent : runEditorAgent)(job, assignment, chosen));
  ledger.endCall(folder, result);
  // A streamed answer can have a secret that no single line of the transcript had in full.
  return { ...result, answer: mask(withoutMarks(printable(result.answer))) };
}
