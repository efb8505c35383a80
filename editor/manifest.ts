import { CATALOG, CUSTOM_COMMANDS, SETTINGS } from './catalog.ts';

const commands = Object.entries<{ title: string; icon?: string; task?: string[] }>({
  ...CATALOG,
  ...CUSTOM_COMMANDS,
});
const inState = (...states: string[]): string => `ralph.state =~ /^(${states.join('|')})$/`;

const BUTTONS = {
  runLoop: inState('idle', 'done', 'stopped', 'failed'),
  pause: inState('running', 'waiting'),
  resume: inState('paused', 'waiting', 'interrupted', 'stopping'),
  stop: inState('running', 'waiting', 'paused', 'needs_you'),
  openDashboard: 'isWorkspaceTrusted',
};

const CHAT = [
  { command: 'workbench.action.chat.newChat' },
  {
    command: 'workbench.action.chat.open',
    args: [{ query: '{prompt}', mode: '{mode}', modelSelector: { id: '{model}' } }],
  },
];

/** The extension's package.json, without its version. */
export const manifest = {
  name: 'ralph',
  displayName: 'ralph',
  description: 'See and steer ralph, which turns a plan into verified commits.',
  publisher: 'ralph',
  license: 'MIT',
  engines: { vscode: '^1.90.0' },
  extensionKind: ['workspace'],
  main: 'extension.cjs',
  files: ['extension.cjs', 'icon.svg', 'LICENSE', 'README.md'],
  activationEvents: ['workspaceContains:.ralph.toml', 'workspaceContains:.ralph'],
  capabilities: {
    virtualWorkspaces: false,
    untrustedWorkspaces: {
      supported: 'limited',
      description: 'Only the status is shown, and nothing is run.',
    },
  },
  contributes: {
    viewsContainers: { activitybar: [{ id: 'ralph', title: 'ralph', icon: 'icon.svg' }] },
    views: {
      ralph: ['Run', 'Tasks', 'Settings'].map((name) => ({
        id: `ralph.${name.toLowerCase()}`,
        name,
        initialSize: name === 'Tasks' ? 3 : 1,
      })),
    },
    viewsWelcome: [
      {
        view: 'ralph.tasks',
        when: 'isWorkspaceTrusted',
        contents: 'There is no plan to show.\n[Initialise the Project](command:ralph.init)',
      },
      {
        view: 'ralph.tasks',
        when: '!isWorkspaceTrusted',
        contents: 'In a folder that is not trusted, ralph only shows the status of its last run.',
      },
    ],
    commands: commands.map(([name, { title, icon }]) => ({
      command: `ralph.${name}`,
      title,
      category: 'ralph',
      enablement: 'isWorkspaceTrusted',
      ...(icon && { icon: `$(${icon})` }),
    })),
    menus: {
      'view/title': [
        ...Object.entries(BUTTONS).map(([name, when], order) => ({
          command: `ralph.${name}`,
          when: `view == ralph.run && ${when}`,
          group: `navigation@${order}`,
        })),
        { command: 'ralph.addTask', when: 'view == ralph.tasks', group: 'navigation' },
      ],
      'view/item/context': commands.flatMap(([name, { task, icon }]) =>
        task
          ? {
              command: `ralph.${name}`,
              when: `view == ralph.tasks && viewItem =~ /^(${task.join('|')})$/`,
              ...(icon && { group: 'inline' }),
            }
          : [],
      ),
    },
    configuration: {
      title: 'ralph',
      // A repository's .vscode/settings.json cannot set a property whose scope is `machine`.
      properties: {
        'ralph.path': {
          type: 'string',
          scope: 'machine',
          description: 'The path of the ralph command. If empty, ralph is found on the PATH.',
        },
        ...Object.fromEntries(
          Object.entries(SETTINGS).map(([name, description]) => [
            `ralph.${name}`,
            { type: name === 'iterations' ? ['string', 'integer'] : 'string', default: '', description },
          ]),
        ),
        'ralph.noReview': {
          type: 'boolean',
          scope: 'machine',
          default: false,
          description:
            'Passes --no-review when starting or resuming a run, or handing in a task. A task that its own check does not prove then lands as unproved.',
        },
        'ralph.chat.mode': {
          type: 'string',
          default: 'agent',
          description: "The chat's mode, for a command that takes one.",
        },
        'ralph.chat.commands': {
          type: 'array',
          scope: 'machine',
          default: CHAT,
          description:
            "The editor's commands that open a fresh chat and give it the prompt. {prompt}, {mode} and {model} in their arguments are replaced with the prompt, the chat mode and the model.",
          items: {
            type: 'object',
            required: ['command'],
            properties: { command: { type: 'string' }, args: { type: 'array' } },
          },
        },
      },
    },
  },
};
