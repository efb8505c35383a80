// A build with two modules, for Maven and for Gradle. Plugins and JUnit come from Debian's Maven repository.
export const DEBIAN_REPOSITORY = '/usr/share/maven-repo';

export const calc = (sum: string) => ({
  'core/src/main/java/Calc.java': `public class Calc { public static int add(int a, int b) { return ${sum}; } }\n`,
});
export const label = (text: string) => ({
  'app/src/main/java/Label.java': `public class Label { public static String of() { return ${text}; } }\n`,
});
const testClass = (name: string, claims: Record<string, string>) =>
  `public class ${name} {\n${Object.entries(claims)
    .map(
      ([title, claim]) =>
        `  @org.junit.Test public void ${title}() { org.junit.Assert.assertTrue(${claim}); }\n`,
    )
    .join('')}}\n`;

const SOURCES = {
  ...calc('a + b'),
  ...label('"" + Calc.add(1, 2)'),
  'core/src/main/resources/calc.txt': 'A resource\n',
  'core/src/test/java/CalcTest.java': testClass('CalcTest', {
    adds: 'Calc.add(1, 2) == 3',
    addsZero: 'Calc.add(1, 0) == 1',
  }),
  'app/src/test/java/LabelTest.java': testClass('LabelTest', { shows: 'Label.of().equals("3")' }),
};

const coordinates = (name: string) =>
  `<groupId>demo</groupId><artifactId>${name}</artifactId><version>1-SNAPSHOT</version>`;
const pom = (body: string) => `<project><modelVersion>4.0.0</modelVersion>\n${body}\n</project>\n`;
const modulePom = (name: string, body = '') =>
  pom(`<parent>${coordinates('parent')}</parent><artifactId>${name}</artifactId>${body}`);

export const MAVEN_PROJECT = {
  ...SOURCES,
  'pom.xml': pom(`${coordinates('parent')}<packaging>pom</packaging>
<modules><module>core</module><module>app</module></modules>
<properties><maven.compiler.source>11</maven.compiler.source><maven.compiler.target>11</maven.compiler.target></properties>
<dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version><scope>test</scope></dependency></dependencies>`),
  'core/pom.xml': modulePom('core'),
  'app/pom.xml': modulePom(
    'app',
    `<dependencies><dependency>${coordinates('core')}</dependency></dependencies>`,
  ),
};
export const MAVEN_HOME = {
  '.m2/settings.xml': `<settings><mirrors><mirror><id>debian</id><mirrorOf>*</mirrorOf><url>file://${DEBIAN_REPOSITORY}</url></mirror></mirrors></settings>\n`,
};

export const GRADLE_PROJECT = {
  ...SOURCES,
  'settings.gradle': "include 'core', 'app'\n",
  'gradle.properties': 'org.gradle.daemon=true\norg.gradle.caching=true\n',
  'build.gradle': `subprojects {
  apply plugin: 'java'
  repositories { maven { url = 'file://${DEBIAN_REPOSITORY}' } }
  dependencies { testImplementation 'junit:junit:4.x' }
}
`,
  'app/build.gradle': "dependencies { implementation project(':core') }\n",
};
