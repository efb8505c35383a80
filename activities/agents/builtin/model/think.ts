import { reminderFor } from '../../../../domain/agent/conversation/reminders.ts';
import { shorten } from '../../../../domain/text.ts';
import type { ConversationJob } from '../conversation.ts';
import { definitionsFor } from '../tools/index.ts';
import { noteMadeUpSecrets } from '../tools/secret-marks.ts';
import { callModel, retryOrEnd } from './call.ts';
import { promptOf } from './messages.ts';

/** Runs one model turn and records the reply. */
export async function think(job: ConversationJob): Promise<void> {
  const { conversation } = job;
  const { spec } = conversation;
  const reminder = reminderFor(conversation.state, spec);
  if (reminder) conversation.add({ type: 'nudge', ...reminder });
  const { items, requestState } = conversation.state;
  const request = { tools: definitionsFor(spec), shown: spec.attended };
  let reply = await callModel(job, {
    ...request,
    prompt: promptOf(spec.system, items, true),
    reasoning: requestState.reasoning,
  });
  // Some models reject a reasoning effort, or reasoning signed by another model. Retry without both.
  if ('refused' in reply && reply.refused && (requestState.reasoning || spec.provider.name === 'anthropic'))
    reply = await callModel(job, { ...request, prompt: promptOf(spec.system, items, false) });

  if ('type' in reply) {
    noteMadeUpSecrets(conversation, reply.parts);
    conversation.add(reply);
  } else if (reply.kind === 'overflow')
    conversation.add({ type: 'setback', reason: shorten(reply.reason, 300), overflow: true });
  else retryOrEnd(conversation, reply);
}
