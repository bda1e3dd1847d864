using System.Diagnostics;
using static Kenning.Client.Tests.Wire;
using static Kenning.Client.Tests.World;

namespace Kenning.Client.Tests
{
    /// <summary>Is the server for the README's example, which scripts/test-dotnet builds against the package.</summary>
    internal static class Example
    {
        public static void Serve(string dotnet, string assembly)
        {
            using var server = new MockServer("ws");
            var start = new ProcessStartInfo(dotnet) { ArgumentList = { assembly, $"{server.Address}" } };
            start.RedirectStandardOutput = true;
            using Process example = Process.Start(start);
            try
            {
                server.Until(() => server.HasCaller || example.HasExited);
                Check.That(!example.HasExited, "the example ended without connecting");
                server.Accept();
                server.Send(Welcome(), Reset(Tagged(Enters, Ship(7, hull: 42))));
                server.Send(Close(CloseReason.Kicked, 5, "good night"));
                // Each release's example has its own words for the ship.
                string seen = example.StandardOutput.ReadLine();
                Check.That(seen is "ship 7 entered" or "ship 7: hull 42 at (1000, 2000, 0)", $"it printed {seen}");
                Check.Equal(
                    "The server closed the link (Kicked), code 5: good night\n", example.StandardOutput.ReadToEnd());
            }
            finally
            {
                if (!example.WaitForExit(5000)) example.Kill();
            }
        }
    }
}
