using System;
using System.Linq;
using System.Reflection;
using System.Runtime.InteropServices;
using System.Threading.Tasks;

namespace Kenning.Client.Tests
{
    /// <summary>
    /// Runs each public static method of each class named ...Tests, or those whose full name contains an argument.
    /// One that takes a scheme runs over TCP and again over WebSocket. The server's need the C library, so they run
    /// only with --server.
    /// </summary>
    internal static class Program
    {
        // Only a hang reaches it, even on a busy machine.
        private static readonly TimeSpan Deadline = TimeSpan.FromMinutes(5);

        private static int Main(string[] args)
        {
            if (args.Length == 3 && args[0] == "--example")
            {
                return Run("example", () => Example.Serve(args[1], args[2])) ? 0 : 1;
            }

            if (args.Length == 1 && args[0] == "--demo")
            {
                return new[] { "tcp", "ws" }.All(scheme => Run(scheme, () => DemoVisit.Make(scheme))) ? 0 : 1;
            }

            if (args.Length == 1 && args[0] == "--native")
            {
                return NativeVisit.All.All(visit => Run(visit.Method.Name, visit)) ? 0 : 1;
            }

            bool isServer = args.Contains("--server");
            string[] names = args.Where(it => it != "--server").ToArray();
            bool[] results = (
                from type in typeof(Program).Assembly.GetTypes()
                where type.Name.EndsWith("Tests", StringComparison.Ordinal)
                where isServer == (type.Namespace == typeof(Kenning.Server.Tests.Game).Namespace)
                from method in type.GetMethods(BindingFlags.Public | BindingFlags.Static)
                from schemes in method.GetParameters().Length == 0
                    ? new[] { new object[0] }
                    : new[] { new object[] { "tcp" }, new object[] { "ws" } }
                let name = $"{type.Name}.{method.Name}({string.Concat(schemes)})"
                where names.Length == 0 || names.Any(name.Contains)
                select Run(name, () => method.Invoke(null, schemes))).ToArray();
            int failed = results.Count(passed => !passed);
            Console.WriteLine(
                $"{results.Length - failed} passed, {failed} failed on {RuntimeInformation.FrameworkDescription}");
            return failed == 0 && results.Length > 0 ? 0 : 1;
        }

        private static bool Run(string name, Action test)
        {
            try
            {
                Check.That(Task.Factory.StartNew(test, TaskCreationOptions.LongRunning).Wait(Deadline), "it hangs");
                return true;
            }
            catch (Exception failure)
            {
                while (failure is AggregateException or TargetInvocationException) failure = failure.InnerException!;
                Console.WriteLine($"FAILED {name}: {failure}");
                return false;
            }
        }
    }
}
