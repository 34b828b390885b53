// Trades a goexplore model: at each bar's open it runs the graph, then brings the positions to its target.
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
#include "State.mqh"
#include "Limits.mqh"
#include "Positions.mqh"
#include "Log.mqh"
#include "Deals.mqh"
#include "Policy.mqh"
#include "Plan.mqh"
#include "Signals.mqh"
#include "Orders.mqh"
#include "Stops.mqh"
#include "Panel.mqh"

bool   g_started = false;
string g_alerted = "";

bool IsConnected()
  {
   // Until the account's figures arrive they are 0, which the loss limits must not take for ruin.
   return InTester() || (TerminalInfoInteger(TERMINAL_CONNECTED) != 0
                         && (AccountInfoDouble(ACCOUNT_BALANCE) != 0.0 || AccountInfoDouble(ACCOUNT_EQUITY) != 0.0));
  }

string CheckInputs()
  {
   ClockRule rule;
   if(InpMagic <= 0)
      return "The magic number must be above 0, which is that of trades made by hand.";
   if(InpLot < 0.0 || InpMaxLots < 0.0 || InpMaxSpreadPoints < 0 || InpDeviationPoints < 0)
      return "Lots and points cannot be negative.";
   if(InpMaxDailyLoss < 0.0 || InpMaxDailyLoss >= 100.0 || InpMaxDrawdown < 0.0 || InpMaxDrawdown >= 100.0)
      return "A loss limit is a percentage from 0 to below 100.";
   if(!IsEmpty(InpServerClock) && !ParseRule(InpServerClock, rule))
      return InpServerClock + " is not a clock rule. Use ny+7, eu, utc, or an offset such as utc+3.";
   return "";
  }

string CheckVerdict()
  {
   if(MODEL_VERDICT == "edge" || InpAllowWithoutEdge || InpSignalsOnly || InTester()
      || AccountInfoInteger(ACCOUNT_TRADE_MODE) != ACCOUNT_TRADE_MODE_REAL)
      return "";
   return "This is a real account, and the model's verdict is '" + MODEL_VERDICT
          + "'. Use a demo account, or set the input that allows it.";
  }

// Once it has run here, a look at another timeframe must not take the EA off the chart and orphan its positions.
string CheckTimeframe()
  {
   if(_Period == MODEL_TIMEFRAME || g_state.bar > 0)
      return "";
   return "The model is for " + MODEL_TIMEFRAME_NAME + ". Change the chart's timeframe.";
  }

// The part of start-up that needs the broker. A terminal that has just opened is not connected yet.
string StartTrading()
  {
   string fault = CheckVerdict();
   if(fault == "")
      fault = CheckCurrencies();
   if(fault == "")
      fault = LoadSize();
   if(fault == "")
      fault = LoadContext();
   if(fault == "")
      fault = LoadState();
   if(fault == "")
      fault = CheckTimeframe();
   if(fault == "")
      fault = StartLog();
   if(fault != "")
      return fault;
   if(InpLimitsReset > g_state.limits_reset)
     {
      ResetLossLimits();
      g_state.limits_reset = InpLimitsReset;
     }
   LoadSignals();
   if(AccountIsNetting() != MODEL_NETTING)
      Print("GoExplore: of this account and the tested one, only one is netting. Deals will differ from the backtest's.");
   if(IsEmpty(InpServerClock) && HoursAreHidden())
      Print("GoExplore: a test above H1 cannot see the hours, so it takes the model's clock, ", MODEL_CLOCK);
   g_started = true;
   return "";
  }

void ReportFault(const string fault)
  {
   Print("GoExplore will not trade. ", fault);
   Alert("GoExplore will not trade. ", fault);
  }

void SetTarget(const double long_units, const double short_units)
  {
   int longs = (int)MathMax(0.0, MathMin(g_max_units, MathRound(long_units)));
   int shorts = (int)MathMax(0.0, MathMin(g_max_units, MathRound(short_units)));
   int hedged = MODEL_NETTING || AccountIsNetting() ? (int)MathMin(longs, shorts) : 0;
   g_state.long_units = longs - hedged;
   g_state.short_units = shorts - hedged;
   g_state.may_buy = true;
   g_state.may_sell = true;
   g_state.working = !InRollover(ToTrading(g_clock, g_state.bar));
  }

void BeginBar(const long bar)
  {
   g_state.bar = bar;
   g_state.decided = false;
   g_state.working = false;
   g_refusals = "";
   g_status = "";
   ForgetFailures();
   UpdateLossLimits(ToTrading(g_clock, bar));
   SaveState();
  }

// Without a decision what is held stays, but the limits still close it. The next tick tries again.
void Decide(const MqlTick &tick)
  {
   long bar_open = ToTrading(g_clock, g_state.bar);
   int age_bars = AgeBars();
   string overruled = FlatReason(bar_open, age_bars);
   float decision[];
   string fault = g_clock_fault;
   if(fault == "")
      fault = AskGraph(age_bars, decision);
   if(overruled != "")
      SetTarget(0.0, 0.0);
   else
      if(fault == "")
         SetTarget(decision[0], decision[1]);
   if(fault == "")
      LogDecision(tick, decision, InRollover(bar_open) ? "rollover" : overruled);
   else
      Refuse(tick, fault);
   g_state.decided = fault == "" || overruled != "";
   if(g_state.decided)
      SaveState();
  }

// What needs the trader is said aloud, once.
void AlertIfStopped()
  {
   string cause = "";
   if(g_clock_doubts > 1)
      cause = g_clock_fault;
   if(g_stops_refused)
      cause = "The broker refuses its stop losses. Ask the broker why, then attach the EA again.";
   if(g_state.drawn_down)
      cause = "The drawdown limit is reached. Raise the reset input to go on.";
   if(cause != "" && cause != g_alerted)
      ReportFault(cause);
   g_alerted = cause;
  }

int OnInit()
  {
   // Globals keep their values when inputs, timeframe or account change.
   g_started = false;
   g_alerted = "";
   g_waiting_since = 0;
   g_protect_at = 0;
   g_stop_refusals = 0;
   g_stops_refused = false;
   ForgetFailures();
   ForgetClock();
   string fault = CheckInputs();
   if(fault == "")
      fault = CheckSymbol();
   if(fault == "")
      fault = LoadGraph();
   if(fault == "" && IsConnected())
      fault = StartTrading();
   if(fault != "")
     {
      ReportFault(fault);
      return INIT_FAILED;
     }
   Comment(ModelLine() + "\nWaiting for a tick on a connected, funded account.");
   return INIT_SUCCEEDED;
  }

void OnTick()
  {
   MqlTick tick;
   if(!IsConnected() || !SymbolInfoTick(_Symbol, tick) || tick.bid <= 0.0 || tick.ask <= 0.0)
      return;
   string fault = "";
   if(!g_started)
      fault = StartTrading();
   if(fault != "")
     {
      ReportFault(fault);
      ExpertRemove();
      return;
     }
   long now = (long)tick.time;
   long bar = (long)iTime(_Symbol, MODEL_TIMEFRAME, 0);
   if(now >= bar + PeriodSeconds(MODEL_TIMEFRAME))
      return; // the chart has not caught up with this tick
   if(InpSignalsOnly)
      MarkSignals(tick);
   if(bar > g_state.bar || !g_state.decided || g_clock_checked == 0)
     {
      ReviewClock(now);
      if(!FollowDeals())
         return;
      if(bar > g_state.bar)
         BeginBar(bar);
      if(!g_state.decided && PositionsAreSettled(now))
         Decide(tick);
     }
   WorkTowardsTarget();
   if(!ProtectPositions(tick))
     {
      SetTarget(0.0, 0.0);
      WorkTowardsTarget();
     }
   AlertIfStopped();
   PushSignals(now);
   FlushLog();
   DrawPanel(now);
  }

void OnTrade()
  {
   if(g_started && IsConnected())
      FollowDeals();
  }

void OnDeinit(const int reason)
  {
   // A test ends by closing what is open.
   if(g_started && InTester())
      FollowDeals();
   if(g_started && reason != REASON_ACCOUNT)
      FlushLog();
   g_unwritten = "";
   g_started = false;
   ReleaseState();
   ReleaseGraph();
   Comment("");
  }
