// Trades a goexplore model: at each bar's open it runs the graph, then brings the positions to its target.
// When it may not trade it stays on the chart, so that lifetime and loss limits still close what it owns.
// `goexplore deploy` writes Model.mqh and policy.onnx beside this file.
#property copyright   "goexplore, MIT licence"
#property version     "1.00"
#property description "Trades a goexplore model as it was tested."

#resource "policy.onnx" as uchar PolicyGraph[]

#include "Model.mqh"
#include "Inputs.mqh"
#include "Symbols.mqh"
#include "Clock.mqh"
#include "ServerClock.mqh"
#include "Bars.mqh"
#include "State.mqh"
#include "Holdings.mqh"
#include "Lifetime.mqh"
#include "Claims.mqh"
#include "Positions.mqh"
#include "LimitInputs.mqh"
#include "Limits.mqh"
#include "Log.mqh"
#include "Deals.mqh"
#include "Policy.mqh"
#include "Plan.mqh"
#include "Signals.mqh"
#include "Orders.mqh"
#include "Stops.mqh"
#include "Strays.mqh"
#include "StartUp.mqh"
#include "Panel.mqh"

string g_alerted = "";

void BeginBar(const long bar)
  {
   g_state.bar = bar;
   g_state.decided = false;
   g_state.working = false;
   g_refusals = "";
   g_status = "";
   g_guard_at = 0;
   ForgetFailures();
   SaveState();
  }

// On every tick. Nothing that the EA was waiting for may delay the close.
void WatchLossLimits(const MqlTick &tick)
  {
   double unexplained = UnexplainedFunds((long)tick.time);
   if(!ReachesLimit(ToTrading(g_clock, g_state.bar) / DAY_SECONDS, unexplained))
      return;
   Refuse(tick, LimitReason());
   SetTarget(0.0, 0.0);
   g_state.in_flight = false;
   g_guard_at = 0;
   ForgetFailures();
   SaveState();
  }

// Why everything must be closed at this bar, or "".
string FlatReason(const long now)
  {
   if(LimitIsReached())
      return LimitReason();
   if(g_stops_refused)
      return "stop loss refused";
   Lifetime lifetime;
   ModelsLifetime(lifetime);
   return ExpiryReason(lifetime, OldestOpenedAt(now), now);
  }

// Without a decision what is held stays, but the rules still close it. The next tick tries again.
void Decide(const MqlTick &tick)
  {
   long now = (long)tick.time;
   string overruled = FlatReason(now);
   float decision[];
   string fault = FirstFault(g_fault, g_clock_fault);
   if(fault == "")
      fault = AskGraph(AgeBars(MODEL_TIMEFRAME, OldestOpenedAt(now), now), decision);
   bool at_rollover = InRollover(MODEL_TIMEFRAME, ToTrading(g_clock, g_state.bar));
   if(!at_rollover && overruled != "")
      SetTarget(0.0, 0.0);
   if(!at_rollover && overruled == "" && fault == "")
      SetTarget(decision[0], decision[1]);
   if(fault == "")
      LogDecision(tick, decision, at_rollover ? "rollover" : overruled);
   else
      Refuse(tick, fault);
   g_state.decided = fault == "" || overruled != "";
   if(g_state.decided)
      SaveState();
  }

void CloseAtOnce()
  {
   SetTarget(0.0, 0.0);
   g_cuts_back = true;
  }

// An earlier model's bars need not end with this one's, so its lifetime is looked at on every tick.
void WatchInheritedLifetime(const MqlTick &tick)
  {
   string reason = InheritedExpiryReason((long)tick.time);
   if(reason == "")
      return;
   Refuse(tick, reason);
   CloseAtOnce();
  }

// What needs the trader is said aloud, once.
void AlertIfStopped()
  {
   if(g_foreign_position || g_unclaimed_position)
      ReadPositions(); // it may be gone
   string cause = g_run_fault;
   if(g_unclaimed_position)
      cause = "This terminal did not open some " + _Symbol + " positions that have its magic number, and leaves them alone. "
              + "If another terminal trades them, change the number here. If none does, they are yours to close.";
   if(g_foreign_position && !MayOwnPositions())
      cause = "This netting account has a position in " + _Symbol + " that is not its own. One that you added to is now yours to close.";
   if(ArraySize(g_held) > 0 && !InpSignalsOnly && AlgoTradingIsOff())
      cause = "Algo trading is off, so it cannot close its positions either. Turn it on.";
   if(g_clock_doubts > 1)
      cause = g_clock_fault;
   if(g_stops_refused)
      cause = "The broker refuses its stop losses. Ask the broker why, then attach the EA again.";
   if(g_losses.drawn_down && InCharge())
      cause = "The drawdown limit is reached. Raise the reset input to go on.";
   if(cause != "" && cause != g_alerted)
      SayAloud("GoExplore will not trade. " + cause);
   g_alerted = cause;
  }

int OnInit()
  {
   // Globals keep their values when inputs, symbol, timeframe or account change.
   g_alerted = "";
   g_waiting_since = 0;
   g_live_since = 0;
   g_protect_at = 0;
   g_stop_refusals = 0;
   g_stops_refused = false;
   g_behind_since = 0;
   ForgetDeals();
   ForgetFailures();
   ForgetClock();
   g_guard_at = 0;
   ArrayResize(g_strays, 0);
   ArrayResize(g_claims, 0);
   ForgetState();
   if(!Initialise())
      return INIT_FAILED;
   Comment(ModelLine() + "\nWaiting for a tick on a connected, funded account.");
   return INIT_SUCCEEDED;
  }

void OnTick()
  {
   MqlTick tick;
   if(ReturnsToItsSymbol() || !IsConnected() || !SymbolInfoTick(_Symbol, tick) || tick.bid <= 0.0 || tick.ask <= 0.0)
      return;
   long now = (long)tick.time;
   if(StartIsDue(now) && !Start(now))
     {
      ExpertRemove();
      return;
     }
   if(InpSignalsOnly)
      MarkSignals(tick);
   WatchChart(now);
   long bar = CurrentBar(MODEL_TIMEFRAME, now);
   if(bar > g_state.bar || !g_state.decided || g_clock_checked == 0)
     {
      ReviewClock(now);
      FollowDeals();
     }
   if(bar > g_state.bar)
      BeginBar(bar);
   WatchLossLimits(tick);
   if(!g_state.decided && PositionsAreSettled(now))
      Decide(tick);
   WatchInheritedLifetime(tick);
   WorkTowardsTarget();
   if(!ProtectPositions(tick))
     {
      CloseAtOnce();
      WorkTowardsTarget();
     }
   GuardStrays(now);
   g_holds = g_state.in_flight || ArraySize(g_strays) > 0 || (ArraySize(g_held) > 0 && !InpSignalsOnly);
   AlertIfStopped();
   PushSignals(now);
   FlushLog();
   DrawPanel(now);
  }

void OnTrade()
  {
   if(!g_started || !IsConnected())
      return;
   FollowDeals();
   UnexplainedFunds((long)TimeCurrent()); // if there are any, the wait for the history starts now
  }

void OnDeinit(const int reason)
  {
   // A test ends by closing what is open.
   if(g_started && InTester())
      FollowDeals();
   if(g_started && reason != REASON_ACCOUNT)
      FlushLog();
   if(!InTester())
      ProvideForPositions(reason);
   g_unwritten = "";
   g_started = false;
   ReleaseState();
   ReleaseGraph();
   Comment("");
  }
