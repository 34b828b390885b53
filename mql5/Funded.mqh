// A funded account's starting balance, and the levels that count from it.

#define EQUITY_TOLERANCE 0.0000001

// One for the account, so that every chart counts from the same balance.
string StartingBalanceMark()
  {
   return "goexplore " + AccountTag() + " starting balance";
  }

double Funds()
  {
   return AccountInfoDouble(ACCOUNT_BALANCE) + AccountInfoDouble(ACCOUNT_CREDIT);
  }

bool NeedsStartingBalance()
  {
   return g_account.limits.max_loss_percent > 0.0 || g_account.limits.target_percent > 0.0;
  }

// True if it has changed.
bool NoteStartingBalance(const bool funds_are_settled)
  {
   double earlier = g_account.funded.starting_balance;
   if(InpStartingBalance > 0.0)
      g_account.funded.starting_balance = InpStartingBalance;
   if(g_account.funded.starting_balance <= 0.0 && NeedsStartingBalance() && funds_are_settled)
      g_account.funded.starting_balance = Funds();
   return g_account.funded.starting_balance != earlier;
  }

// A deposit is no profit. A withdrawal is a payout as far as there is profit, and a firm's floor stays where it was.
void MoveStartingBalance(const double transferred)
  {
   double start = g_account.funded.starting_balance;
   if(start <= 0.0)
      return;
   double profit = MathMax(0.0, Funds() - transferred - start);
   start += transferred > 0.0 ? transferred : MathMin(0.0, transferred + profit);
   g_account.funded.starting_balance = MathMax(0.0, start);
  }

// Firms differ in what the day starts from and what the percent is of: this is the strictest.
bool HasLostFundedDay(const double equity)
  {
   double start = MathMax(g_account.losses.day_equity, g_account.funded.day_balance);
   double allowed = MathMin(start, g_account.funded.starting_balance) * g_account.limits.daily_loss_percent / 100.0;
   return allowed > 0.0 && equity <= start - allowed + EQUITY_TOLERANCE;
  }

// A firm counts closed profit, so open positions must pass the target by the cost of closing.
bool IsAtTarget(const double equity)
  {
   if(g_account.limits.target_percent <= 0.0 || g_account.funded.starting_balance <= 0.0)
      return false;
   bool flat = PositionsTotal() == 0 && !PositionsAreLoading();
   double percent = g_account.limits.target_percent + (flat ? 0.0 : TARGET_CUSHION_PERCENT);
   return equity >= g_account.funded.starting_balance * (1.0 + percent / 100.0) - EQUITY_TOLERANCE;
  }
