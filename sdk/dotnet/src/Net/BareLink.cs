using System;
using System.IO;
using System.Runtime.InteropServices;
using System.Text;

namespace Kenning.Client
{
    /// <summary>
    /// The C library's <c>KenningBareLink</c>, as kenning.h describes it. The runtime looks for that library only when
    /// one of these is made. A call that fails throws an <see cref="IOException"/>.
    /// </summary>
    internal sealed class BareLink : SafeHandle
    {
        public const string Library = "kenning_c";

        public BareLink() : base(IntPtr.Zero, ownsHandle: true) => SetHandle(kenning_bare_new());

        public enum Stage : uint { Connecting, Open, Closing, Ended }

        public override bool IsInvalid => handle == IntPtr.Zero;

        public void Connect(Uri address) =>
            Check(kenning_bare_connect(this, Encoding.UTF8.GetBytes(address.AbsoluteUri + "\0")));

        public State GetState()
        {
            var state = new State { Size = (UIntPtr)Marshal.SizeOf<State>() };
            Check(kenning_bare_state(this, ref state));
            return state;
        }

        public ReadOnlySpan<byte> Read(byte[] buffer, out bool isDatagram)
        {
            Check(kenning_bare_read(this, ref buffer[0], (UIntPtr)buffer.Length, out UIntPtr length, out byte flag));
            isDatagram = flag != 0;
            return buffer.AsSpan(0, (int)length);
        }

        public void Write(ReadOnlySpan<byte> bytes) =>
            Check(kenning_bare_write(this, ref First(bytes), (UIntPtr)bytes.Length));

        public void WriteDatagram(ReadOnlySpan<byte> bytes) =>
            Check(kenning_bare_write_datagram(this, ref First(bytes), (UIntPtr)bytes.Length));

        public void Wait(uint milliseconds) => Check(kenning_bare_wait(this, milliseconds));

        public void HangUp() => Check(kenning_bare_close(this));

        protected override bool ReleaseHandle()
        {
            kenning_bare_free(handle);
            return true;
        }

        private static ref byte First(ReadOnlySpan<byte> bytes) => ref MemoryMarshal.GetReference(bytes);

        private void Check(int status)
        {
            if (status != 0) throw new IOException(Marshal.PtrToStringUTF8(kenning_bare_error_message(this)));
        }

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl)]
        private static extern IntPtr kenning_bare_new();

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl)]
        private static extern void kenning_bare_free(IntPtr link);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl)]
        private static extern IntPtr kenning_bare_error_message(BareLink link);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl)]
        private static extern int kenning_bare_connect(BareLink link, byte[] url);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl)]
        private static extern int kenning_bare_state(BareLink link, ref State state);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl)]
        private static extern int kenning_bare_read(
            BareLink link, ref byte buffer, UIntPtr capacity, out UIntPtr length, out byte isDatagram);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl)]
        private static extern int kenning_bare_write(BareLink link, ref byte bytes, UIntPtr length);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl)]
        private static extern int kenning_bare_write_datagram(BareLink link, ref byte bytes, UIntPtr length);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl)]
        private static extern int kenning_bare_wait(BareLink link, uint timeoutMilliseconds);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl)]
        private static extern int kenning_bare_close(BareLink link);

        /// <summary><c>KenningBareState</c>.</summary>
        [StructLayout(LayoutKind.Sequential)]
        public struct State
        {
            public UIntPtr Size;
            public Stage Stage;
            public UIntPtr UnsentBytes;
            public IntPtr Message;
        }
    }
}
