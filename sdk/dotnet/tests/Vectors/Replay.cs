using System;
using System.Collections.Generic;
using System.Linq;
using System.Threading.Tasks;
using static Kenning.Client.Tests.Spelling;

namespace Kenning.Client.Tests
{
    /// <summary>Runs the steps of one case, and says what each yields.</summary>
    internal sealed class Replay
    {
        private static readonly string[] EndingOrder = { "footprint", "input", "down" };

        private readonly ClientOptions options = new ClientOptions();
        private readonly List<string> happenings = new List<string>();
        private readonly List<CommandResult> commands = new List<CommandResult>();
        private readonly List<(long Sequence, Task<RequestResult> Task)> requests =
            new List<(long, Task<RequestResult>)>();
        private readonly List<string> endings = new List<string>();
        private readonly Predicting predicting = new Predicting();
        private readonly int chunkBytes;
        private Catalog? cached;
        private ClientCore? client;
        private double now;
        private bool showsItems;

        public Replay(int chunkBytes) => this.chunkBytes = chunkBytes;

        public ClientCore Client => client ??= Start();

        public string[] Run(string step)
        {
            string[] words = step.Split(' ');
            string[] own = Perform(words).ToArray();
            var settled =
                requests.Where(request => request.Task.IsCompleted).OrderBy(request => request.Sequence).ToArray();
            string[] output = happenings
                .Concat(commands.OrderBy(command => command.Sequence).Select(command =>
                    $"command {command.Sequence} {Report.Lower(command.Outcome)}"
                    + (command.Outcome == CommandOutcome.Refused ? $" {(uint)command.Reason}" : "")))
                .Concat(settled.Select(request => $"request {request.Sequence} {Spell(request.Task.Result)}"))
                .Concat(endings.OrderBy(line => Array.IndexOf(EndingOrder, line.Split(' ')[0])))
                .Concat(own)
                .ToArray();
            requests.RemoveAll(settled.Contains);
            happenings.Clear();
            commands.Clear();
            endings.Clear();
            return output;
        }

        private static string Spell(RequestResult result) => Report.Lower(result.Outcome) + result.Outcome switch
        {
            RequestOutcome.Refused => $" {(uint)result.Code}",
            RequestOutcome.Rejected => $" {(uint)result.Reason}",
            _ => "",
        };

        private static string Spell(LinkQuality? quality) => quality is LinkQuality link
            ? Roughly(link.RoundTrip.TotalMilliseconds, link.Jitter.TotalMilliseconds, link.Loss)
            : " -";

        private static string Spell(Disconnect end) => end.Cause switch
        {
            DisconnectCause.Lost or DisconnectCause.Silent => "lost",
            DisconnectCause.VersionMismatch when end.Reason == CloseReason.None => "version",
            DisconnectCause.Closed or DisconnectCause.VersionMismatch => $"closed {(uint)end.Reason} {end.Code}",
            DisconnectCause.SchemaMismatch => "schema",
            DisconnectCause.Malformed or DisconnectCause.Unsupported or DisconnectCause.Limit => "malformed",
            _ => end.Message,
        };

        private IEnumerable<string> Perform(string[] words)
        {
            switch (words[0])
            {
                case "case": break;
                case "option": SetOption(words); break;
                case "time": Client.Advance(now = ParseDecimal(words[1]) / 1000); break;
                case "open": Client.LinkOpened(now); break;
                case "lost": Client.LinkLost(now); break;
                case "close": Client.Close(); break;
                case "recv": Feed(ParseBytes(words[1])); break;
                case "datagram": Client.ReceiveDatagram(ParseBytes(words[1]), now); break;
                case "subscribe" or "unsubscribe": Request(words); break;
                case "command": return Attempt(() => Send(words));
                case "footprint": return Attempt(() => SetFootprint(words.Skip(1).Select(ParseReals).ToArray()));
                case "take":
                    return Client.Sent(now).OrderBy(body => body.Substring(0, 2)).Select(body => $"sent x{body}")
                        .Concat(Client.SentDatagrams(now).Select(datagram => $"sent-datagram x{datagram}"));
                case "dump": return Report.Dump(Client.Store);
                case "catalog": return Report.Declared(Client.Store.Catalog!);
                case "draw": return Report.Draw(Client.Store, ParseDecimal(words[1]));
                case "draw-timeline": return Report.Draw(Client.Timeline.Store, ParseDecimal(words[1]));
                case "timeline": Client.PollTimeline(now); break;
                case "clock":
                    (double server, double render) = (Client.ServerTick(now), Client.RenderTick(now));
                    return new[] { "clock" + Roughly(server, render, Client.RenderDelay) };
                case "link": return new[] { "link" + Spell(Client.LinkQuality) };
                case "inputs": return new[] { Predicting.Inputs(Client, now) };
                case "predict": return predicting.Update(Client, now);
                case "resolve":
                    bool isHeld = Client.Store.TryResolve(new Reference(long.Parse(words[1])), out EntityRef entity);
                    return new[] { isHeld ? $"resolved {entity.Id}" : "resolved -" };
                default: throw new NotSupportedException($"unknown step {words[0]}");
            }

            return new string[0];
        }

        private static IEnumerable<string> Attempt(Func<bool> isTaken)
        {
            try
            {
                if (isTaken()) return new string[0];
            }
            catch (ArgumentException)
            {
                // The client would not take it.
            }

            return new[] { "error" };
        }

        private void SetOption(string[] words)
        {
            switch (words[1])
            {
                case "kind": options.Kind = ParseText(words[2]); break;
                case "token": options.Token = ParseBytes(words[2]); break;
                case "expect": options.ExpectedCatalogHash = words[2].Substring(1); break;
                case "max-frame": options.MaxFrameBytes = int.Parse(words[2]); break;
                case "max-entities": options.MaxEntities = int.Parse(words[2]); break;
                case "delay": options.RenderDelay = ParseDecimal(words[2]); break;
                case "timeline": options.Timeline = true; break;
                case "items": showsItems = true; break;
                case "cached": Catalog.TryLoad(ParseBytes(words[2] + words[3][1..]), out cached); break;
                default: throw new NotSupportedException($"unknown option {words[1]}");
            }
        }

        private ClientCore Start()
        {
            var started = new ClientCore(options, cached);
            started.Welcomed += resumed => happenings.Add(resumed ? "welcome resumed" : "welcome new");
            started.SessionEnded += () => happenings.Add("ended");
            started.FrameApplied += store => happenings.AddRange(Report.Frame(store, showsItems));
            started.CommandSettled += commands.Add;
            started.FootprintRefused += reason =>
            {
                if (reason != Refusal.Rate) endings.Add($"footprint refused {(uint)reason}");
            };
            started.InputRefused += reason => endings.Add($"input refused {(uint)reason}");
            started.Disconnected += end =>
            {
                if (end.Cause != DisconnectCause.Left)
                {
                    endings.Add($"down {Spell(end)} {(end.RetryDelay == null ? "stop" : "retry")}");
                }
            };
            if (options.Timeline)
            {
                started.Timeline.FrameApplied += store => happenings.AddRange(Report.Frame(store, showsItems));
                started.Timeline.SessionEnded += () => happenings.Add("ended");
            }

            return started;
        }

        private void Feed(ReadOnlySpan<byte> bytes)
        {
            for (int size; !bytes.IsEmpty; bytes = bytes.Slice(size))
            {
                size = Math.Min(chunkBytes, bytes.Length);
                Client.Receive(bytes.Slice(0, size), now);
            }
        }

        private bool Send(string[] words)
        {
            if (!Client.HasSession) return false;
            var command = new CommandBuilder(Client.Store.Catalog!.Command(words[2]));
            foreach (FieldDef field in command.Info.Fields.Where(field => words[3 + field.Index] != "*"))
            {
                Add(command.Field(field.Name), field.Type, words[3 + field.Index]);
            }

            if (!Client.TrySend(command, now, out long sequence)) return false;
            Check.Equal(long.Parse(words[1]), sequence);
            return true;
        }

        private void Request(string[] words)
        {
            (SetDef set, long key) = (Client.Store.Catalog!.Set(words[2]), ParseKey(words[3]));
            var task = words[0] == "subscribe" ? Client.SubscribeAsync(set, key) : Client.UnsubscribeAsync(set, key);
            requests.Add((long.Parse(words[1]), task));
        }

        private bool SetFootprint(double[][] vertices) =>
            Client.TrySetFootprint(vertices.Select(ToPoint).ToArray(), vertices.FirstOrDefault()?.Length ?? 2);
    }
}
