using System;
using System.Collections.Generic;
using System.Linq;

namespace Kenning.Client.Tests
{
    internal static class MutationTests
    {
        // Mono is ten times slower at this, and runs it twice.
        private static readonly int Seeds = Check.IsMono ? 2_000 : 20_000;
        private static readonly byte[] Edges = { 0, 1, 2, 3, 0x7f, 0x80, 0xf0, 0xff };

        // Other steps name what a damaged catalog may not have.
        private static readonly string[] Kept =
        {
            "option", "time", "open", "recv", "datagram", "lost", "close", "take",
            "clock", "link", "draw", "timeline", "draw-timeline", "inputs", "predict",
        };

        public static void ADamagedStreamNeverThrowsAndLeavesASoundStoreOrAnEmptyOne() => Damage("recv", Seeds);

        public static void NorDoesADamagedDatagram() => Damage("datagram", Seeds / 4);

        private static void Damage(string verb, int seeds)
        {
            bool IsInput(Step step) =>
                step.Text.StartsWith(verb + " ", StringComparison.Ordinal) && step.Text.Length > verb.Length + 2;
            Step[][] cases = VectorTests.Cases()
                .Select(steps => steps.Where(step => Kept.Contains(step.Text.Split(' ')[0])).ToArray())
                .Where(steps => steps.Any(IsInput) && steps.Sum(step => step.Text.Length) < 20_000)
                .ToArray();
            int refused = 0;
            for (int seed = 0; seed < seeds; seed++)
            {
                var random = new Random(seed);
                Step[] steps = cases[random.Next(cases.Length)];
                Step[] inputs = steps.Where(IsInput).ToArray();
                Step victim = inputs[random.Next(inputs.Length)];
                byte[] bytes = Spelling.ParseBytes(victim.Text.Split(' ')[1]);
                string damaged = $"{verb} x{Wire.Hex(Mutate(bytes, random))}";
                try
                {
                    if (IsRefused(steps.Select(step => step == victim ? damaged : step.Text), 1 + random.Next(64)))
                    {
                        refused++;
                    }
                }
                catch (Exception thrown)
                {
                    throw new Exception($"seed {seed}, with {victim.Place} as {damaged}", thrown);
                }
            }

            Check.That(
                refused > seeds / 10 && refused < seeds * 9 / 10,
                $"{refused} were refused, so one path is barely tried");
        }

        private static bool IsRefused(IEnumerable<string> steps, int chunkBytes)
        {
            (Replay whole, Replay cut) = (new Replay(int.MaxValue), new Replay(chunkBytes));
            foreach (string step in steps)
            {
                if (step == "open" && whole.Client.State != ClientState.Waiting) break;
                Check.Same(whole.Run(step), cut.Run(step));
            }

            Check.Same(whole.Run("dump"), cut.Run("dump"));
            if (whole.Client.LastDisconnect?.Cause != DisconnectCause.Malformed) return false;
            Check.Equal(ClientState.Stopped, whole.Client.State);
            Check.Same(new[] { "store tick=0 complete=0 applied=0 lost=0 repeats=0" }, whole.Run("dump"));
            return true;
        }

        private static byte[] Mutate(byte[] original, Random random)
        {
            var bytes = original.ToList();
            for (int edits = random.Next(1, 4); edits > 0 && bytes.Count > 0; edits--)
            {
                int at = random.Next(bytes.Count);
                switch (random.Next(8))
                {
                    case 0: bytes.RemoveAt(at); break;
                    case 1: bytes.InsertRange(at, Enumerable.Repeat((byte)0xff, random.Next(1, 11))); break;
                    case 2: bytes.RemoveRange(at, bytes.Count - at); break;
                    case 3 or 4: bytes[at] = Edges[random.Next(Edges.Length)]; break;
                    default: bytes[at] ^= (byte)(1 << random.Next(8)); break;
                }
            }

            return bytes.ToArray();
        }
    }
}
