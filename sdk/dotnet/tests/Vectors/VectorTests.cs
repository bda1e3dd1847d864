using System;
using System.Collections.Generic;
using System.IO;
using System.Linq;

namespace Kenning.Client.Tests
{
    internal sealed class Step
    {
        public Step(string place, string text) => (Place, Text) = (place, text);

        public string Place { get; }

        public string Text { get; }

        public List<string> Output { get; } = new List<string>();
    }

    internal static class VectorTests
    {
        public static void EveryCaseGivesItsOutputFedWhole() => ReplayAll(Cases(), int.MaxValue);

        public static void EveryCaseGivesItsOutputFedByTheByte() => ReplayAll(Cases(), 1);

        internal static List<List<Step>> Cases()
        {
            var cases = new List<List<Step>>();
            string directory = Repository.Find("vectors");
            foreach (
                string file in Directory.GetFiles(directory, "*.txt").OrderBy(file => file, StringComparer.Ordinal))
            {
                foreach ((string line, int index) in File.ReadLines(file).Select((line, index) => (line, index)))
                {
                    if (line == "" || line[0] == '#') continue;
                    if (line.StartsWith("case ", StringComparison.Ordinal)) cases.Add(new List<Step>());
                    if (line[0] == '=') cases.Last().Last().Output.Add(line.Substring(2));
                    else cases.Last().Add(new Step($"{Path.GetFileName(file)}:{index + 1}", line));
                }
            }

            Check.That(cases.Count > 0, $"{directory} has no cases");
            return cases;
        }

        private static void ReplayAll(IEnumerable<List<Step>> cases, int chunkBytes)
        {
            string[] failures = cases.Select(steps => FirstDifference(steps, chunkBytes)).OfType<string>().ToArray();
            Check.That(failures.Length == 0, string.Join("\n", failures));
        }

        private static string? FirstDifference(List<Step> steps, int chunkBytes)
        {
            var replay = new Replay(chunkBytes);
            foreach (Step step in steps)
            {
                string[] output;
                try
                {
                    output = replay.Run(step.Text);
                }
                catch (Exception thrown)
                {
                    return $"{step.Place} ({steps[0].Text}) throws {thrown}";
                }

                for (int line = 0; line < Math.Max(output.Length, step.Output.Count); line++)
                {
                    (string expected, string actual) =
                        (step.Output.ElementAtOrDefault(line) ?? "", output.ElementAtOrDefault(line) ?? "");
                    if (Matches(expected.Split(' '), actual.Split(' '))) continue;
                    return $"{step.Place} ({steps[0].Text})\n  expected: {expected}\n       got: {actual}\n"
                        + $"  last end: {replay.Client.LastDisconnect}";
                }
            }

            return null;
        }

        private static bool Matches(string[] expected, string[] actual) =>
            expected.Length == actual.Length && expected.Zip(actual, WordsMatch).All(same => same);

        private static bool WordsMatch(string a, string b) => a.StartsWith('~') && b.StartsWith('~')
            ? Math.Abs(Spelling.ParseDecimal(a.Substring(1)) - Spelling.ParseDecimal(b.Substring(1))) <= 1e-6
            : a == b;
    }
}
