// The few GraphQL operations that ralph uses, told apart by their fields.
import { timestamp } from './shapes.js';

function history({ title, body, revisions }) {
  // An issue that was never edited has no revisions. Otherwise they include the original, and the newest is first.
  const nodes = (revisions.length > 1 ? revisions.toReversed() : []).map(({ body, at, deleted }) => ({
    editedAt: timestamp(at),
    deletedAt: deleted ? timestamp(at) : null,
    diff: deleted ? null : body,
  }));
  return {
    title,
    body,
    lastEditedAt: nodes[0]?.editedAt ?? null,
    userContentEdits: { nodes: nodes.slice(0, 100) },
  };
}

export const graphqlRoutes = ({ issues, pulls }) => ({
  'POST /graphql'({ body: { query, variables } }) {
    if (query.includes('userContentEdits'))
      return { body: { data: { repository: { issue: history(issues.get(variables.number)) } } } };
    const [mutation] = /convertPullRequestToDraft|markPullRequestReadyForReview/.exec(query);
    pulls.get(variables.id.replace('N_', '')).draft = mutation === 'convertPullRequestToDraft';
    return { body: { data: { [mutation]: { clientMutationId: null } } } };
  },
});
