// For Renode: the GD32F103's clocks, pins, ADC and backup domain, and what is wired to the pins.
// As on the chip, a unit without its clock ignores writes, and a reset lets every pin float.
using System;
using System.Collections.Generic;
using System.Linq;
using Antmicro.Renode.Core;
using Antmicro.Renode.Peripherals.Bus;

namespace Antmicro.Renode.Peripherals.Trap
{
    [AllowedTranslations(AllowedTranslation.WordToDoubleWord)]
    public class Board : IDoubleWordPeripheral
    {
        public Board(IMachine machine)
        {
            this.machine = machine;
            i2c = new I2cChips(() => Now);
            PowerOn();
        }

        public bool Crystal { get; set; } = true;
        public bool ClockCrystal { get; set; } = true;
        public double Now => machine.ElapsedVirtualTime.TimeElapsed.TotalSeconds;

        public void Ground(int pin, bool grounded) => this.grounded[pin] = grounded;
        public void Analog(int channel, uint counts) => analog[channel] = counts;
        public void Chip(int address, string hex) => i2c.Results[address] = Convert.FromHexString(hex);
        public void Unplug(int address) => i2c.Results.Remove(address);
        public void JamI2c(int clocks) => i2c.JammedClocks = clocks;
        public void PowerOn() => nextResetFlags = PowerFlag | PinFlag;
        public void PressReset() => nextResetFlags = PinFlag;

        // Each change of the pins that are driven high, as seconds:mask.
        public string History()
        {
            lock(history) { return string.Join(" ", history); }
        }

        public void StopCrystal()
        {
            Crystal = false;
            if((Stored(Rcu) & 1 << 19) != 0)
            {
                registers[Rcu] &= ~(1u << 16);
                registers[Rcu + 4] &= ~3u;
                machine.SystemBus.WriteDoubleWord(0xE000ED04, 1u << 31);
            }
        }

        public void Reset()
        {
            foreach(var offset in registers.Keys.Where(o => !InBackupDomain(o)).ToList())
            {
                registers.Remove(offset);
            }
            foreach(var control in new[] { 0, 4, 0x400, 0x404 })
            {
                registers[Gpio + control] = 0x44444444;
            }
            resetFlags = (nextResetFlags & PowerFlag) != 0 ? nextResetFlags : resetFlags | nextResetFlags;
            nextResetFlags = WatchdogFlag | PinFlag; // Nothing else resets the machine by itself.
            calibrated = converted = false;
            PinsChanged();
        }

        public uint ReadDoubleWord(long offset)
        {
            var value = Stored(offset);
            switch(offset)
            {
            case Rcu: return value | 3 | (Crystal ? (value & 1 << 16) << 1 : 0);
            case Rcu + 4: return value & ~0xCu | (value & 3) << 2;
            case Rcu + 0x20: return value & ~2u | (ClockCrystal ? (value & 1) << 1 : 0);
            case Rcu + 0x24: return resetFlags;
            case Gpio + 8: return Levels(0);
            case Gpio + 0x408: return Levels(16);
            case Adc: return converted ? 2u : 0;
            case Adc + 0x4C: converted = false; return value;
            case Rtc + 4: return value & 0x10 | 0x20 | (RtcRuns ? 8u : 0);
            case Rtc + 0x18: return RtcCount >> 16;
            case Rtc + 0x1C: return RtcCount & 0xFFFF;
            default: return value;
            }
        }

        public void WriteDoubleWord(long offset, uint value)
        {
            if(!Writable(offset))
            {
                return;
            }
            var before = Stored(offset);
            registers[offset] = value;
            switch(offset)
            {
            case Rcu + 0x24 when (value & 1 << 24) != 0:
                resetFlags = 0;
                break;
            case Gpio + 0x10: case Gpio + 0x410:
                registers[offset - 4] = Stored(offset - 4) & ~(value >> 16) | value & 0xFFFF;
                break;
            case Adc + 8:
                calibrated |= (before & 1) != 0 && (value & 4) != 0;
                if(calibrated && (value & 0x5E0001) == 0x5E0001)
                {
                    var channel = (int)Stored(Adc + 0x34) & 31;
                    registers[Adc + 0x4C] = Mode(channel) == 0 ? analog[channel] : 0;
                    converted = true;
                }
                registers[offset] &= ~0x40000Cu;
                break;
            case Rtc + 0x1C:
                rtcSetTo = Stored(Rtc + 0x18) << 16 | value;
                rtcSetAt = Now;
                break;
            }
            if(offset >= Gpio && offset < Gpio + 0x800)
            {
                PinsChanged();
            }
        }

        private bool Writable(long offset)
        {
            uint apb2 = Stored(Rcu + 0x18), apb1 = Stored(Rcu + 0x1C);
            if(offset > Rtc + 4 && offset < Rtc + 0x400 && (Stored(Rtc + 4) & 0x10) == 0) return false;
            if(InBackupDomain(offset)) return (apb1 & 1 << 27) != 0 && (Stored(Pmu) & 1 << 8) != 0;
            if(offset == Pmu) return (apb1 & 1 << 28) != 0;
            if(offset >= Rcu) return true;
            return (apb2 & 1 << (int)((offset - Afio) / 0x400)) != 0;
        }

        private static bool InBackupDomain(long offset) => offset < Pmu || offset == Rcu + 0x20;
        private uint Stored(long offset) => registers.TryGetValue(offset, out var value) ? value : 0;
        private uint Mode(int pin) => Stored(Gpio + pin / 16 * 0x400 + pin % 16 / 8 * 4) >> pin % 8 * 4 & 15;
        private bool Latch(int pin) => (Stored(Gpio + pin / 16 * 0x400 + 0xC) >> pin % 16 & 1) != 0;
        private bool PullsLow(int pin) => (Mode(pin) & 3) != 0 && !Latch(pin);
        private bool RtcRuns => ClockCrystal && (Stored(Rcu + 0x20) & 0x8301) == 0x8101;
        private uint RtcCount => rtcSetTo + (uint)((Now - rtcSetAt) * 32768 / (Stored(Rtc + 0xC) + 1));

        private uint Levels(int first)
        {
            uint levels = 0;
            for(var pin = first; pin < first + 16; pin++)
            {
                var high = pin == Scl ? !PullsLow(pin)
                         : pin == Sda ? !PullsLow(pin) && !i2c.HoldsSdaLow
                         : Mode(pin) == 8 && Latch(pin);
                levels |= high && !grounded[pin] ? 1u << pin - first : 0;
            }
            return levels;
        }

        private void PinsChanged()
        {
            var state = (Stored(Gpio), Stored(Gpio + 4), Stored(Gpio + 0xC),
                         Stored(Gpio + 0x400), Stored(Gpio + 0x404), Stored(Gpio + 0x40C));
            if(state == lastState)
            {
                return;
            }
            lastState = state;
            i2c.See(!PullsLow(Scl), !PullsLow(Sda));
            uint high = 0;
            for(var pin = 0; pin < 32; pin++)
            {
                high |= Mode(pin) > 0 && Mode(pin) < 4 && Latch(pin) ? 1u << pin : 0;
            }
            if(high != driven)
            {
                lock(history) { history.Add(FormattableString.Invariant($"{Now}:{high}")); }
            }
            driven = high;
        }

        private const long Rtc = 0x2800, Pmu = 0x7000, Afio = 0x10000, Gpio = 0x10800;
        private const long Adc = 0x12400, Rcu = 0x21000;
        private const uint PinFlag = 1 << 26, PowerFlag = 1 << 27, WatchdogFlag = 1 << 29;
        private const int Scl = 16 + 6, Sda = 16 + 7;

        private readonly IMachine machine;
        private readonly I2cChips i2c;
        private readonly Dictionary<long, uint> registers = new Dictionary<long, uint>();
        private readonly List<string> history = new List<string> { "0:0" };
        private readonly bool[] grounded = new bool[32];
        private readonly uint[] analog = new uint[32];
        private (uint, uint, uint, uint, uint, uint) lastState;
        private uint driven, resetFlags, nextResetFlags, rtcSetTo;
        private double rtcSetAt;
        private bool calibrated, converted;
    }

    // An SHT3x and a BH1750, bit by bit. Each gives a result only after its command and its time.
    public class I2cChips
    {
        public I2cChips(Func<double> now) => this.now = now;

        public readonly Dictionary<int, byte[]> Results = new Dictionary<int, byte[]>();
        public int JammedClocks;
        public bool HoldsSdaLow => low || JammedClocks > 0;

        public void See(bool scl, bool sda)
        {
            if(scl && wasScl && sda != wasSda && !HoldsSdaLow)
            {
                if(sda && bytes.Count > 1 && Convert.ToHexString(bytes.ToArray()) is var written)
                {
                    if(written == "882400") readyAt[0x44] = now() + 0.015;
                    if(written == "4620" && poweredOn) readyAt[0x23] = now() + 0.18;
                    poweredOn = written == "4601";
                }
                (active, clocks, sending) = (!sda, 0, null);
                bytes.Clear();
            }
            else if(scl && !wasScl && active)
            {
                shift = (byte)(shift << 1 | (sda ? 1 : 0));
                // Without the master's ACK, a chip sends no more.
                active = !(++clocks % 9 == 0 && clocks > 9 && sending != null && sda);
            }
            else if(!scl && wasScl)
            {
                JammedClocks -= JammedClocks > 0 ? 1 : 0;
                low = active && WantsLow();
            }
            (wasScl, wasSda) = (scl, sda);
        }

        private bool WantsLow()
        {
            int place = clocks % 9, index = clocks / 9 - 1;
            if(sending != null)
            {
                return place < 8 && index < sending.Length && (sending[index] >> 7 - place & 1) == 0;
            }
            if(place < 8)
            {
                return false;
            }
            bytes.Add(shift);
            var address = bytes[0] >> 1;
            active = Results.ContainsKey(address);
            if(active && (bytes[0] & 1) != 0)
            {
                var ready = readyAt.Remove(address, out var at) && now() >= at;
                active = ready || address == 0x23;
                sending = ready ? Results[address] : new byte[2];
            }
            return active;
        }

        private readonly Func<double> now;
        private readonly Dictionary<int, double> readyAt = new Dictionary<int, double>();
        private readonly List<byte> bytes = new List<byte>();
        private byte[] sending;
        private byte shift;
        private int clocks;
        private bool active, low, poweredOn, wasScl = true, wasSda = true;
    }
}
