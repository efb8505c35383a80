import type { Diagnosis } from '../../../api/types.ts';
import { stateLabel } from '../wording.ts';
import { Facts } from './basic.tsx';

export function DiagnosisFacts({
  category,
  confidence,
  summary,
  guidance,
  question,
  clarification,
  parts,
}: Diagnosis) {
  return (
    <Facts
      rows={[
        ['Diagnosis', `${summary} (${stateLabel(category)}, ${confidence} confidence)`],
        ['Guidance', guidance],
        ['Question', question],
        ['Clarify', clarification],
        ['Parts', parts.map(({ title }) => title).join('; ')],
      ]}
    />
  );
}
