using System.IO;
using System.Runtime.CompilerServices;

namespace Kenning.Client.Tests
{
    internal static class Repository
    {
        /// <summary>The full form of a path that starts at the repository's root.</summary>
        public static string Find(string path) => Path.GetFullPath(Path.Combine(ThisFile(), "../../../../..", path));

        private static string ThisFile([CallerFilePath] string file = "") => file;
    }
}
