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
#include "Positions.mqh"
#include "Lifetime.mqh"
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
   if(!FundsAreExplained((long)tick.time) || !ReachesLimit(ToTrading(g_clock, g_state.bar) / DAY_SECONDS))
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
   return OwnExpiryReason(now);
  }

// Without a decision what is held stays, but the rules still close it. The next tick tries again.
void Decide(const MqlTick &tick)
  {
   long now = (long)tick.time;
   RecordLifetime();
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

// What needs the trader is said aloud, once.
void AlertIfStopped()
  {
   string cause = g_run_fault;
   if(g_foreign_position)
      cause = "This netting account has a position in " + _Symbol + " that is not its own. One that you added to is now yours to close.";
   if(ArraySize(g_held) > 0 && !InpSignalsOnly && AlgoTradingIsOff())
      cause = "Algo trading is off, so it cannot close its positions either. Turn it on.";
   if(g_clock_doubts > 1)
      cause = g_clock_fault;
   if(g_stops_refused)
      cause = "The broker refuses its stop losses. Ask the broker why, then attach the EA again.";
   if(g_state.drawn_down)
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
   ForgetStrays();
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
   WorkTowardsTarget();
   if(!ProtectPositions(tick))
     {
      SetTarget(0.0, 0.0);
      g_cuts_back = true;
      WorkTowardsTarget();
     }
   GuardStrays(tick);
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
   FundsAreExplained((long)TimeCurrent()); // if not, the wait for the history starts now
  }

void OnDeinit(const int reason)
  {
   // A test ends by closing what is open.
   if(g_started && InTester())
      FollowDeals();
   if(g_started && reason != REASON_ACCOUNT)
      FlushLog();
   if(g_started && !InTester())
      ProvideForPositions(reason);
   g_unwritten = "";
   g_started = false;
   ReleaseState();
   ReleaseGraph();
   Comment("");
  }
