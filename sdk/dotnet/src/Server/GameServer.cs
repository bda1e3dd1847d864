using System;
using System.Runtime.InteropServices;
using static Kenning.Server.Native;

namespace Kenning.Server
{
    /// <summary>
    /// A world and the sessions that watch it. In each turn of your loop, poll the events and the inputs, write the
    /// entities, and tick. One thread at a time may use it. A call that fails throws a <see cref="ServerException"/>.
    /// </summary>
    /// <remarks>
    /// A method that lists things fills as much of its span as it can, and returns how many there are in all.
    /// </remarks>
    public sealed unsafe partial class GameServer : IDisposable
    {
        private const long TicksPerMicrosecond = TimeSpan.TicksPerMillisecond / 1000;

        private readonly ulong handle, catalogHash;
        private readonly Arena arena = new Arena();

        /// <summary>Makes a server from the text of a world file. It has no entities and no links.</summary>
        public GameServer(string world)
        {
            ulong made;
            // The text may be long, and the server's own arena never shrinks.
            var scratch = new Arena();
            Check(kenning_server_new(scratch.Text(world), &made));
            GC.KeepAlive(scratch);
            handle = made;
            catalogHash = State.CatalogHash;
        }

        /// <summary>Frees a server that was not disposed of.</summary>
        ~GameServer()
        {
            // With no handle, there may be no library to call.
            if (handle != 0) _ = kenning_server_free(handle);
        }

        /// <summary>What it is, and what it has been doing.</summary>
        public ServerState State
        {
            get
            {
                var state = new ServerState(sizeof(ServerState));
                Check(kenning_server_state(handle, &state));
                return state;
            }
        }

        /// <summary>
        /// Sleeps until the next tick is due, and gives the time for <see cref="Tick"/>. A game with a loop of its own
        /// does not need it.
        /// </summary>
        public TimeSpan Wait()
        {
            ulong found;
            Check(kenning_server_wait(handle, &found));
            return TimeSpan.FromTicks((long)found * TicksPerMicrosecond);
        }

        /// <summary>
        /// Runs a tick, and sends each client its part. Call it at the world's rate, with the time since any fixed
        /// moment.
        /// </summary>
        public void Tick(TimeSpan now)
        {
            outgoing.End();
            Check(kenning_server_tick(handle, Microseconds(now)));
        }

        /// <summary>Runs ticks on 1 to 1,024 threads, the caller's included. The default is 1.</summary>
        public void SetThreads(int threads) => Check(kenning_server_set_threads(handle, (uint)Math.Max(threads, 0)));

        /// <summary>
        /// Closes every link and session. A server that listens tells its clients why, and waits up to three seconds
        /// for them to hang up. On your own transport, the next tick tells them.
        /// </summary>
        public void ShutDown() => Check(kenning_server_shut_down(handle));

        /// <summary>Frees it. Clients take that for a lost link, unless it was shut down first.</summary>
        public void Dispose()
        {
            events.End();
            inputs.End();
            outgoing.End();
            // The second time, the handle is stale.
            _ = kenning_server_free(handle);
            GC.SuppressFinalize(this);
        }

        internal static byte Flag(bool value) => value ? (byte)1 : (byte)0;

        internal static string Text(byte* text) => Marshal.PtrToStringUTF8((IntPtr)text);

        // Generated types read values by their places, which only the same catalog has.
        internal void CheckWorld(ulong generatedFor)
        {
            if (generatedFor == catalogHash) return;
            throw new ServerException(
                ServerError.Declaration, "the types were generated from another world: run `kenning codegen` again");
        }

        private void Check(int status)
        {
            // Or the finalizers could run during the call.
            GC.KeepAlive(this);
            if (status != 0) throw new ServerException((ServerError)status, Text(kenning_server_error_message()));
        }

        // The finalizer would free the text, if this were no longer in use as it is read.
        private string LentText(byte* text)
        {
            string read = Text(text);
            GC.KeepAlive(this);
            return read;
        }

        private bool IsPresent(int status)
        {
            Check(status == (int)ServerError.Absent ? 0 : status);
            return status == 0;
        }

        private static ulong Microseconds(TimeSpan time) => (ulong)Math.Max(time.Ticks / TicksPerMicrosecond, 0);
    }
}
