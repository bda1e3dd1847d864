using System;
using System.Collections.Generic;
using System.IO;
using System.Linq;
using System.Net;
using System.Net.Sockets;
using System.Threading;
using System.Threading.Tasks;
using static Kenning.Client.Tests.Wire;
using static Kenning.Client.Tests.World;

namespace Kenning.Client.Tests
{
    internal static class ConnectionTests
    {
        public static void FramesAreAppliedOnlyInAPollAndOnItsThread(string scheme)
        {
            using var server = new MockServer(scheme);
            using Connection client = server.Connect();
            var threads = new List<Thread>();
            client.FrameApplied += _ => threads.Add(Thread.CurrentThread);
            server.Open(Tagged(Enters, Ship(7)));

            byte[] frame = Records(HullUpdate(7, 55));
            foreach (byte piece in frame) server.Send((int)piece);
            SpinWait.SpinUntil(() => client.BufferedBytes == frame.Length);
            Check.Equal(101, client.Store.Tick);
            client.Poll();
            Check.Equal(55, client.Store.Table("ship").Column<ushort>("hull")[0]);
            Check.Same(new[] { Thread.CurrentThread, Thread.CurrentThread }, threads);
            Check.Equal(Ack(102), server.Read());
        }

        public static void AWaitForThePollIsNoPartOfTheRoundTrip(string scheme)
        {
            using var server = new MockServer(scheme);
            using Connection client = server.Connect();
            server.Open();
            server.Send(Frame());
            SpinWait.SpinUntil(() => client.BufferedBytes == Frame().Length);
            Thread.Sleep(60);
            Check.Equal(Ack(102), server.Read());
            Check.That(server.AckWait >= 0.05, $"the frame is said to have waited {server.AckWait} s");
        }

        public static void AHandlerThatThrowsCostsNoRead()
        {
            using var server = new MockServer("tcp");
            using Connection client = server.Connect();
            server.Open();
            client.FrameApplied += store => throw new FormatException($"at {store.Tick}");
            // More reads than the inbox has times for.
            for (int sent = 1; sent <= 1100; sent++)
            {
                server.Send(Frame());
                while (client.BufferedBytes < sent * Frame().Length) Thread.Yield();
            }

            Check.Throws<FormatException>("at 102", client.Poll);
            Check.Equal(101 + 1100, client.Store.Tick);
        }

        public static void PollsAdvanceTheTimelineAndGiveTheLinksQuality(string scheme)
        {
            using var server = new MockServer(scheme);
            using Connection client = server.Connect(new ConnectionOptions { Timeline = true, RenderDelay = 2 });
            var seen = new List<string>();
            client.Timeline.FrameApplied += store =>
            {
                Check.That(!client.HasSession || client.RenderTick >= store.Tick, "a frame came early");
                seen.Add($"{store.Tick} holds {store.Count}");
            };
            client.Timeline.SessionEnded += () => seen.Add("ended");
            server.Open(Tagged(Enters, Ship(7)));
            server.Send(Sized(2, 101, 2, Var(425), Var(30), 51));
            server.Until(() => seen.Count == 1 && client.LinkQuality != null);
            LinkQuality link = client.LinkQuality!.Value;
            Check.Equal((425_000L, 30_000L, 0.2), (link.RoundTrip.Ticks, link.Jitter.Ticks, link.Loss));
            Check.Equal(2, client.RenderDelay);

            server.Send(Frame(Tagged(Leaves, 7)), Close(CloseReason.Kicked));
            client.RunAsync().Wait();
            Check.Same(new[] { "101 holds 1", "102 holds 0", "ended" }, seen);
        }

        public static void ALostLinkIsResumedAndWhatTheServerMissedIsSentAgain(string scheme)
        {
            using var server = new MockServer(scheme);
            using Connection client = server.Connect();
            var (welcomes, settled) = (new List<bool>(), new List<(long, CommandOutcome)>());
            client.Welcomed += welcomes.Add;
            client.CommandSettled += result => settled.Add((result.Sequence, result.Outcome));
            server.Open(Tagged(Enters, Ship(7)));
            client.TrySend(Steer(client.Store, "arrives"), out _);
            client.TrySend(Steer(client.Store, new string('x', 8000)), out _);
            Task<RequestResult> request = client.SubscribeAsync(Sellers(client.Store), 9);
            string?[] sent = { server.Read(), server.Read(), server.Read() };

            server.HangUp();
            server.Until(() => client.State == ClientState.Waiting);
            Check.Equal(
                (DisconnectCause.Lost, 1, false),
                (client.LastDisconnect!.Cause, client.Store.Count, client.Store.Complete));
            Check.Equal(Hello(cached: true, token: 1, tick: 101), server.Accept());
            server.Send(Welcome(resumed: true, withCatalog: false, token: 2, nextCommand: 2));
            Check.Same(sent.Skip(1), new[] { server.Read(), server.Read() });

            server.Send(Reset(Tagged(Owner, 2, 0), Tagged(Answer, 1, 104)));
            server.Until(() => request.IsCompleted);
            Check.Equal((RequestOutcome.Refused, 104u), (request.Result.Outcome, (uint)request.Result.Code));
            Check.Same(new[] { (1L, CommandOutcome.Applied), (2L, CommandOutcome.Applied) }, settled);
            Check.Same(new[] { false, true }, welcomes);

            server.HangUp();
            Check.Equal(Hello(cached: true, token: 2, tick: 101), server.Accept());
        }

        public static void AnInputLeavesAtOnceAndIsPredictedUntilItIsApplied(string scheme)
        {
            using var server = new MockServer(scheme);
            using Connection client = server.Connect();
            var prediction = new Prediction<Vec3>(owned => owned.Position, Walked, at => at);
            var refusals = new List<Refusal>();
            client.InputRefused += refusals.Add;
            Check.Equal((0, 0), (client.InputsDue, client.PendingInputs.Length));
            server.OpenWith(SectionsWithInputs, Owning(0, 10));
            Check.Equal(1, client.InputsDue);
            Check.That(client.TrySend(Walk(client.Store, x: 2), out long number) && number == 1);
            prediction.Update(client);
            Check.Equal((12, 1), (prediction.State!.Value.X, client.PendingInputs.Length));

            server.Polled = null;
            string sent = server.Read()!;
            Check.Equal((Hex(8, 1), Hex(2f, 0f, 1)), (sent[..4], sent[^18..]));
            server.Polled = client;
            server.Send(Frame(Tagged(Refused, 3, 1, 2), Owning(1, 10)));
            server.Until(() => client.Store.LastInput == 1);
            prediction.Update(client);
            Check.Equal((10, 1, 0), (prediction.State!.Value.X, prediction.Corrections, client.PendingInputs.Length));
            Check.Same(new[] { Refusal.Role }, refusals);
        }

        public static void APollFromAPredictionIsRefusedAndCostsNoRead()
        {
            using var server = new MockServer("tcp");
            using Connection client = server.Connect();
            server.OpenWith(SectionsWithInputs, Owning(0, 0));
            server.Send(Frame());
            SpinWait.SpinUntil(() => client.BufferedBytes == Frame().Length);
            Vec3 Polling(Vec3 at)
            {
                client.Poll();
                return at;
            }

            var prediction = new Prediction<Vec3>(owned => owned.Position, Walked, Polling);
            Check.Throws<InvalidOperationException>("may not poll", () => prediction.Update(client));
            client.Poll();
            Check.Equal(102, client.Store.Tick);
        }

        public static void AHandlerThatLoadsALevelIsNotTakenForSilence()
        {
            using var server = new MockServer("tcp");
            using Connection client = server.Connect();
            server.Open();
            client.FrameApplied += _ => Thread.Sleep(10_100);
            server.Send(Frame());
            server.Until(() => client.Store.Tick == 102);
            Check.Equal(ClientState.Open, client.State);
        }

        public static void AShutdownLeadsToANewSessionThatInheritsNothing(string scheme)
        {
            using var server = new MockServer(scheme);
            using Connection client = server.Connect();
            server.Open(Tagged(Enters, Ship(7)));
            Task<RequestResult> request = client.SubscribeAsync(Sellers(client.Store), 9);
            server.Send(Close(CloseReason.Shutdown));

            Check.Equal(Hello(cached: true), server.Accept());
            Check.Equal((RequestOutcome.Dropped, 0), (request.Result.Outcome, client.Store.Count));
            server.Send(Welcome(withCatalog: false), Reset());
            Check.Equal(Ack(101), server.Read());
            _ = client.SubscribeAsync(Sellers(client.Store), 4);
            Check.Equal(Subscribe(1, 4), server.Read());
        }

        public static void ACloseJustBeforeTheHangUpIsStillHeard(string scheme)
        {
            using var server = new MockServer(scheme);
            using Connection client = server.Connect();
            server.Accept();
            server.Send(Close(CloseReason.Rejected, 401, "bad token"));
            server.HangUp();
            server.Until(() => client.LastDisconnect != null);
            Disconnect end = client.LastDisconnect!;
            Check.Equal((CloseReason.Rejected, 401u, "bad token"), (end.Reason, end.Code, end.Explanation));
            Check.Equal((ClientState.Stopped, (TimeSpan?)null), (client.State, end.RetryDelay));
        }

        public static void MalformedInputEmptiesTheStoreAndEndsTheSession(string scheme)
        {
            using var server = new MockServer(scheme);
            using Connection client = server.Connect();
            server.Open(Tagged(Enters, Ship(7)));
            server.Send(Frame(Tagged(Leaves, 8)));
            Check.Same(new[] { Hex(6), null }, new[] { server.Read(), server.Read() });
            Check.Equal((ClientState.Stopped, 0), (client.State, client.Store.Count));
            Check.Contains("an id leaves that is not held", client.LastDisconnect!.Message);
        }

        public static void DisposingSendsTheLastCommandAndAGoodbye(string scheme)
        {
            using var server = new MockServer(scheme);
            Connection client = server.Connect();
            server.Open();
            client.TrySend(Steer(client.Store, "farewell"), out _);
            client.Dispose();
            client.Dispose();
            Check.Contains(Hex("farewell"), server.Read()!);
            Check.Same(new[] { Hex(6), null }, new[] { server.Read(), server.Read() });
            Check.Equal(DisconnectCause.Left, client.LastDisconnect!.Cause);
        }

        public static void InputWaitsWithinItsLimitAndNoneIsLost(string scheme)
        {
            using var server = new MockServer(scheme);
            using Connection client = server.Connect(new ConnectionOptions { MaxBufferedBytes = 1000 });
            server.Open();
            server.Send(Enumerable.Range(0, 500).Select(id => Frame(Tagged(Enters, Ship(id)))));
            SpinWait.SpinUntil(() => client.BufferedBytes >= 1000);
            server.Until(() =>
            {
                Check.That(client.BufferedBytes <= 1000);
                return client.Store.Count == 500;
            });
        }

        public static void AnAddressWithNoServerIsTriedAgainLater(string scheme)
        {
            using Socket unheard = Unheard();
            using var client = new Connection(new Uri($"{scheme}://{unheard.LocalEndPoint}"));
            var ends = new List<Disconnect>();
            client.Disconnected += ends.Add;
            for (; ends.Count < 2; Thread.Sleep(1)) client.Poll();
            Check.That(ends.All(end => end.Cause == DisconnectCause.ConnectFailed && end.RetryDelay != null));
            Check.Contains($"{unheard.LocalEndPoint}", ends[0].Message);
        }

        public static void TheFirstAddressThatWorksIsUsedAndThenComesFirst(string scheme)
        {
            using Socket unheard = Unheard();
            using MockServer server = new MockServer(scheme), spare = new MockServer(scheme);
            var addresses = new[] { new Uri($"{scheme}://{unheard.LocalEndPoint}"), server.Address, spare.Address };
            using var client = new Connection(addresses);
            server.Polled = spare.Polled = client;
            Check.Equal(null, client.Url);
            server.Open();
            Check.Equal((server.Address, (Disconnect?)null), (client.Url, client.LastDisconnect));

            unheard.Listen(1);
            server.HangUp();
            Check.Equal(Hello(cached: true, token: 1, tick: 101), server.Accept());
            Check.That(!spare.HasCaller && !unheard.Poll(0, SelectMode.SelectRead), "another address was tried");

            // This link brings nothing, so the next try starts elsewhere.
            server.HangUp();
            Check.Equal(Hello(cached: true, token: 1, tick: 101), spare.Accept());
        }

        public static void ADrainingAddressHandsTheSessionOnPastADeadOne(string scheme)
        {
            foreach (CloseReason reason in new[] { CloseReason.Full, CloseReason.Shutdown })
            {
                using Socket unheard = Unheard();
                using MockServer draining = new MockServer(scheme), spare = new MockServer(scheme);
                var dead = new Uri($"{scheme}://{unheard.LocalEndPoint}");
                using var client = new Connection(new[] { draining.Address, dead, spare.Address });
                draining.Polled = spare.Polled = client;
                draining.Open();
                draining.HangUp();
                draining.Accept();
                draining.Send(Close(reason));
                spare.Until(() => spare.HasCaller || draining.HasCaller);
                Check.That(!draining.HasCaller, "the draining address was tried again");
                Check.Equal(Hello(cached: true, token: 1, tick: 101), spare.Accept());
            }
        }

        public static void AnAddressThatSaysNothingHoldsTheNextUpOnlyForItsHeadStart()
        {
            using MockServer mute = new MockServer("ws"), server = new MockServer("tcp");
            using var client = new Connection(new[] { mute.Address, server.Address });
            server.Polled = client;
            server.Open();
            Check.That(mute.HasCaller && client.Url == server.Address && client.LastDisconnect == null);
        }

        public static void AHostIsFoundByName(string scheme)
        {
            using var server = new MockServer(scheme);
            using var client = new Connection(new UriBuilder(server.Address) { Host = "localhost" }.Uri);
            server.Polled = client;
            Check.Equal(Hello(), server.Accept());
        }

        public static void RunAsyncPollsUntilItIsCancelledOrTheClientStops(string scheme)
        {
            using var server = new MockServer(scheme);
            using var client = new Connection(server.Address);
            using var cancellation = new CancellationTokenSource();
            Task<Disconnect> run = client.RunAsync(cancellation.Token);
            server.Open();
            Task<RequestResult> request = client.SubscribeAsync(Sellers(client.Store), 9);
            Check.Equal(Subscribe(1, 9), server.Read());
            server.Send(Frame(Tagged(Group, 0, 0, 9), Tagged(Answer, 1, 0)));
            Check.Equal(RequestOutcome.Applied, request.Result.Outcome);

            cancellation.Cancel();
            Check.Throws<OperationCanceledException>("", () => run.GetAwaiter().GetResult());
            Check.That(client.State == ClientState.Open && client.Store.Groups.IsComplete(Sellers(client.Store), 9));
            server.Send(Close(CloseReason.Kicked, 3));
            Check.Equal(CloseReason.Kicked, client.RunAsync().Result.Reason);
        }

        public static void CommandsFromManyThreadsGoInSequence(string scheme)
        {
            using var server = new MockServer(scheme);
            using Connection client = server.Connect();
            server.Open();
            Task senders =
                Task.Run(() => Parallel.For(0, 120, _ => Check.That(client.TrySend(Steer(client.Store), out long _))));
            for (int sequence = 1; sequence <= 120; sequence++)
            {
                Check.Equal(Hex(3, sequence), server.Read()!.Substring(0, 4));
            }

            senders.Wait();
        }

        public static void AWebSocketServerThatSendsTextIsNamedAsTheWrongKind()
        {
            using var server = new MockServer("ws");
            using Connection client = server.Connect(new ConnectionOptions { Reconnect = false });
            server.Accept();
            server.SendRaw(Join(0x81, "hello"));
            server.Until(() => client.State == ClientState.Stopped);
            Check.Contains("no Kenning server", client.LastDisconnect!.Message);
        }

        public static void ASecureAddressNeverFallsBackToPlainText()
        {
            using var server = new MockServer("wss");
            using Connection client = server.Connect(new ConnectionOptions { Reconnect = false });
            const int TlsHandshake = 0x16;
            Check.Equal(TlsHandshake, server.AcceptFirstByte());
            server.HangUp();
            server.Until(() => client.State == ClientState.Stopped);
            Check.Equal(DisconnectCause.ConnectFailed, client.LastDisconnect!.Cause);
        }

        // The library is on the path only for NativeVisit.
        public static void WithNoNativeLibraryAnAddressThatNeedsItSaysSoAndTheNextIsTried()
        {
            using var quiet = new UdpRelay(null);
            using var server = new MockServer("tcp");
            var native = new Uri($"https://{quiet.Address}");
            var pinned = new Uri($"wss://{server.Address.Authority}#sha256={new string('0', 64)}");
            using var alone = new Connection(new[] { native, pinned }, new ConnectionOptions { Reconnect = false });
            Disconnect end = alone.RunAsync().Result;
            Check.Equal((DisconnectCause.ConnectFailed, false), (end.Cause, server.HasCaller));
            Check.Contains($"https://{quiet.Address}: it needs the native library kenning_c", end.Message);
            Check.Contains($"wss://{pinned.Authority}: it needs the native library kenning_c", end.Message);

            using var client = new Connection(new[] { native, server.Address });
            server.Polled = client;
            server.Open();
        }

        public static void TheCatalogIsKeptBetweenRunsUnlessItsFileIsDamaged()
        {
            string directory = Path.Combine(Path.GetTempPath(), Path.GetRandomFileName());
            string file = Path.Combine(directory, "catalog");
            void Run(bool cached)
            {
                using var server = new MockServer("tcp");
                using Connection client =
                    server.Connect(new ConnectionOptions { CatalogCache = new FileCatalogCache(file) });
                Check.Equal(Hello(cached), server.Accept());
                server.Send(Welcome(withCatalog: !cached), Reset(Tagged(Enters, Ship(7))));
                server.Until(() => client.Store.Count == 1);
            }

            Run(cached: false);
            Run(cached: true);
            byte[] saved = File.ReadAllBytes(file);
            saved[20] ^= 1;
            File.WriteAllBytes(file, saved);
            Run(cached: false);
            Run(cached: true);
            Directory.Delete(directory, recursive: true);
        }

        public static void ACacheThatThrowsIsTreatedAsEmpty()
        {
            using var server = new MockServer("tcp");
            using Connection client = server.Connect(new ConnectionOptions { CatalogCache = new BrokenCache() });
            int welcomes = 0;
            client.Welcomed += _ => welcomes++;
            Check.Equal(Hello(false), server.Accept());
            server.Send(Welcome(), Reset(Tagged(Enters, Ship(7))));
            server.Until(() => client.Store.Count == 1);
            Check.Equal(1, welcomes);
        }

        public static void BadSettingsAreRefusedAtOnce()
        {
            foreach (string address in new[] { "http://127.0.0.1:1", "tcp://127.0.0.1" })
            {
                Check.Throws<ArgumentException>("tcp://host:port", () => new Connection(new Uri(address)));
            }

            Check.Throws<ArgumentException>(
                "Kind", () => new ClientCore(new ClientOptions { Kind = new string('é', 33) }));
            Check.Throws<ArgumentException>(
                "Token", () => new ClientCore(new ClientOptions { Token = new byte[4097] }));
            Check.Throws<ArgumentException>(
                "16 hex", () => new ClientCore(new ClientOptions { ExpectedCatalogHash = "abc" }));
            Check.Throws<ArgumentException>(
                "RenderDelay", () => new ClientCore(new ClientOptions { RenderDelay = -1 }));
            Check.Throws<ArgumentException>(
                "MaxTimelineBytes", () => new ClientCore(new ClientOptions { MaxTimelineBytes = 0 }));
            Check.Throws<ArgumentException>("finite", () => new ClientCore().Advance(double.NaN));
            Check.Throws<ArgumentException>(
                "MaxDatagramBytes", () => new ClientCore(new ClientOptions { MaxDatagramBytes = 0 }));
            foreach (int count in new[] { 0, 9 })
            {
                Check.Throws<ArgumentException>(
                    "1 to 8", () => new Connection(Enumerable.Repeat(new Uri("tcp://127.0.0.1:1"), count)));
            }
        }

        // Bound but not listening, so the port is ours and refuses.
        internal static Socket Unheard()
        {
            var socket = new Socket(AddressFamily.InterNetwork, SocketType.Stream, ProtocolType.Tcp);
            socket.Bind(new IPEndPoint(IPAddress.Loopback, 0));
            return socket;
        }

        private sealed class BrokenCache : ICatalogCache
        {
            public byte[]? Load() => throw new FormatException("load");

            public void Save(byte[] catalog) => throw new FormatException("save");
        }
    }
}
