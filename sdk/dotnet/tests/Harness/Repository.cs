using System.IO;
using System.Runtime.CompilerServices;

namespace Kenning.Client.Tests
{
    internal static class Repository
    {
        /// <summary>The full form of a path that starts at the repository's root.</summary>
        public static string Find(string path) => Path.GetFullPath(Path.Combine(ThisFile(), "../../../../..", path));

        /// <summary>The folder of each release.</summary>
        public static string[] Releases()
        {
            string[] folders = Directory.GetDirectories(Find("released"));
            Check.That(folders.Length > 0, "released/ is empty");
            return folders;
        }

        private static string ThisFile([CallerFilePath] string file = "") => file;
    }
}
