import { movedBy, type Toolchain } from './toolchain.ts';

export const maven: Toolchain = {
  manifests: ['pom.xml'],
  build: ({ has }) => (has('pom.xml') ? 'mvn --quiet compile' : null),
  sandbox: () => ({
    caches: { maven: movedBy('MAVEN_USER_HOME', '.m2', { 'wrapper/dists': 3 }) },
    stores: { java: ['.m2/repository'] },
  }),
  guard: {
    tests: [/(?:Test[A-Z][^/]*|[^/]*(?:Tests?|IT))\.(?:java|kt|scala)/],
    config: [/pom\.xml|mvnw|\.mvn\/[\w.]+|junit-platform\.properties|testng\.xml/],
  },
};
