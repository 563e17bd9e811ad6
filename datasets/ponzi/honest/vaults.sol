// SPDX-License-Identifier: MIT
pragma solidity ^0.8.20;

import "money.sol";

interface Strategy { function balance() external view returns (uint); function withdraw(uint amount) external; }

// Shares of whatever the vault holds, with a fee on leaving.
contract ShareVault is Money {
    uint constant FEE = 10;
    uint public totalSupply;
    mapping(address => uint) public balanceOf;

    function deposit(uint amount, address receiver) external payable {
        amount = take(amount);
        uint shares = totalSupply == 0 ? amount : amount * totalSupply / (held() - amount);
        totalSupply += shares;
        balanceOf[receiver] += shares;
    }

    function redeem(uint shares) external {
        uint amount = held() * shares / totalSupply;
        balanceOf[msg.sender] -= shares;
        totalSupply -= shares;
        give(owner, amount * FEE / 10000);
        give(msg.sender, amount - amount * FEE / 10000);
    }
}

// Deposits are put to work in another contract.
contract StrategyVault is Money {
    Strategy public strategy;
    uint public totalSupply;
    mapping(address => uint) public balanceOf;
    mapping(address => uint) public lastDeposit;

    function deposit(uint amount) external payable {
        uint pool = strategy.balance();
        amount = take(amount);
        uint shares = totalSupply == 0 ? amount : amount * totalSupply / pool;
        totalSupply += shares;
        balanceOf[msg.sender] += shares;
        lastDeposit[msg.sender] = block.timestamp;
        give(address(strategy), amount);
    }

    function withdraw(uint shares) external {
        uint amount = strategy.balance() * shares / totalSupply;
        balanceOf[msg.sender] -= shares;
        totalSupply -= shares;
        strategy.withdraw(amount);
        give(msg.sender, min(amount, held()));
    }
}

// Lenders earn what borrowers pay.
contract LendingPool is Money {
    IERC20 public collateral;
    uint constant RATE = 5;
    uint borrowed;
    uint totalShares;
    uint accrued;
    mapping(address => uint) public shares;
    mapping(address => uint) public debt;

    function accrue() public {
        borrowed += borrowed * RATE * (block.timestamp - accrued) / 100 / 365 days;
        accrued = block.timestamp;
    }

    function supply(uint amount) external payable {
        accrue();
        amount = take(amount);
        uint minted = totalShares == 0 ? amount : amount * totalShares / (held() - amount + borrowed);
        shares[msg.sender] += minted;
        totalShares += minted;
    }

    function redeem(uint burned) external {
        accrue();
        uint amount = burned * (held() + borrowed) / totalShares;
        shares[msg.sender] -= burned;
        totalShares -= burned;
        give(msg.sender, amount);
    }

    function borrow(uint amount) external {
        collateral.transferFrom(msg.sender, address(this), amount * 2);
        debt[msg.sender] += amount;
        borrowed += amount;
        give(msg.sender, amount);
    }
}

// A deposit is released to its beneficiary evenly over a year.
contract LinearVesting is Money {
    uint constant DURATION = 365 days;
    uint constant CLIFF = 30 days;
    struct Grant { uint total; uint released; uint start; }
    mapping(address => Grant) public grants;

    function vest(address beneficiary, uint amount) external payable {
        grants[beneficiary].total += take(amount);
        grants[beneficiary].start = block.timestamp;
    }

    function release() external {
        Grant storage grant = grants[msg.sender];
        require(block.timestamp >= grant.start + CLIFF, "Cliff not reached");
        uint due = grant.total * min(block.timestamp - grant.start, DURATION) / DURATION - grant.released;
        grant.released += due;
        give(msg.sender, due);
    }
}

// One's own deposit comes back a tenth each month.
contract Allowance is Money {
    uint constant MONTHLY = 10;
    mapping(address => uint) public saved;
    mapping(address => uint) public taken;
    mapping(address => uint) start;

    function save(uint amount) external payable { saved[msg.sender] += take(amount); start[msg.sender] = block.timestamp; }

    function draw() external {
        uint months = (block.timestamp - start[msg.sender]) / 30 days;
        uint due = min(saved[msg.sender] * MONTHLY * months / 100, saved[msg.sender]) - taken[msg.sender];
        taken[msg.sender] += due;
        give(msg.sender, due);
    }
}

// Numbered locks, for a fee of which a referrer gets part.
contract Locker is Money {
    uint constant FEE = 10;
    struct Lock { address holder; uint amount; uint until; }
    Lock[] public locks;

    function lock(uint amount, uint until, address referrer) external payable {
        require(until > block.timestamp, "Unlock date is in the past");
        amount = take(amount);
        uint fee = amount * FEE / 1000;
        give(referrer, fee / 4);
        give(owner, fee - fee / 4);
        locks.push(Lock(msg.sender, amount - fee, until));
    }

    function unlock(uint id) external {
        Lock memory mine = locks[id];
        require(mine.holder == msg.sender && block.timestamp >= mine.until, "Locked");
        delete locks[id];
        give(msg.sender, mine.amount);
    }
}

// An exchange's or a bridge's deposit box, from which the operator pays withdrawals.
contract Custody is Money {
    mapping(address => uint) public deposited;
    mapping(uint => bool) public processed;

    function deposit(uint amount) external payable { deposited[msg.sender] += take(amount); }

    function release(address to, uint amount, uint nonce) external onlyOwner {
        require(!processed[nonce], "Already processed");
        processed[nonce] = true;
        give(to, amount);
    }
}

// Buys and sells a token along a constant product.
contract Pair is Money {
    IERC20 public other;

    function buy(uint amount) external payable {
        amount = take(amount);
        other.transfer(msg.sender, other.balanceOf(address(this)) * amount * 997 / (held() * 1000));
    }

    function sell(uint amount) external {
        other.transferFrom(msg.sender, address(this), amount);
        give(msg.sender, held() * amount * 997 / (other.balanceOf(address(this)) * 1000));
    }
}
