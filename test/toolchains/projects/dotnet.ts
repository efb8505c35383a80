// A solution in src/. Test frameworks come from NuGet, so the test project is its own adapter for `dotnet test`.
const project = (body = '') =>
  `<Project Sdk="Microsoft.NET.Sdk">
  <PropertyGroup><TargetFramework>net$(BundledNETCoreAppTargetFrameworkVersion)</TargetFramework><ImplicitUsings>enable</ImplicitUsings></PropertyGroup>
  ${body}
</Project>
`;

const ADAPTER = `using System.Reflection;
using Microsoft.VisualStudio.TestPlatform.ObjectModel;
using Microsoft.VisualStudio.TestPlatform.ObjectModel.Adapter;
using Microsoft.VisualStudio.TestPlatform.ObjectModel.Logging;

[FileExtension(".dll"), DefaultExecutorUri(Id), ExtensionUri(Id)]
public class Adapter : ITestDiscoverer, ITestExecutor
{
    const string Id = "executor://demo";
    public void DiscoverTests(IEnumerable<string> sources, IDiscoveryContext context, IMessageLogger logger, ITestCaseDiscoverySink sink) { }
    public void RunTests(IEnumerable<TestCase> tests, IRunContext context, IFrameworkHandle handle) { }
    public void Cancel() { }
    public void RunTests(IEnumerable<string> sources, IRunContext context, IFrameworkHandle handle)
    {
        foreach (var method in typeof(CalcTests).GetMethods(BindingFlags.Public | BindingFlags.Static))
            handle.RecordResult(new TestResult(new TestCase("CalcTests." + method.Name, new Uri(Id), sources.First()))
            {
                Outcome = method.Invoke(null, null) switch { true => TestOutcome.Passed, false => TestOutcome.Failed, _ => TestOutcome.Skipped },
            });
    }
}
`;

export const calc = (sum: string) => ({
  'src/App/Calc.cs': `public static class Calc\n{\n    public static int Add(int a, int b) => ${sum};\n}\n`,
});

export const DOTNET_PROJECT = {
  ...calc('a + b'),
  'nuget.config': '<configuration><packageSources><clear /></packageSources></configuration>\n',
  'src/App.slnx':
    '<Solution><Project Path="App/App.csproj" /><Project Path="App.Tests/App.Tests.csproj" /></Solution>\n',
  'src/App/App.csproj': project(),
  'src/App.Tests/App.Tests.csproj': project(`<PropertyGroup>
    <IsTestProject>true</IsTestProject><AssemblyName>App.TestAdapter</AssemblyName>
    <GenerateRuntimeConfigurationFiles>true</GenerateRuntimeConfigurationFiles>
  </PropertyGroup>
  <ItemGroup>
    <ProjectReference Include="../App/App.csproj" />
    <Reference Include="$(MSBuildToolsPath)/Microsoft.VisualStudio.TestPlatform.ObjectModel.dll" />
    <Reference Include="$(MSBuildToolsPath)/testhost.dll" />
  </ItemGroup>`),
  'src/App.Tests/Adapter.cs': ADAPTER,
  'src/App.Tests/CalcTests.cs': `public static class CalcTests
{
    public static bool Adds() => Calc.Add(1, 2) == 3;
    public static bool AddsZero() => Calc.Add(1, 0) == 1;
    public static bool? Later() => null;
}
`,
};
